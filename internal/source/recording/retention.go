package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const (
	// leadIn is the minute before an incident, and the time that the incident took to open.
	leadIn = 90 * time.Second
	// enoughToFree is more than a file system's rounding could hide.
	enoughToFree = 64 << 10
)

// ownFile is a recording that a Dir wrote.
type ownFile struct {
	rotation
	path string
	info fs.FileInfo
	size int64
}

// isThere is false if someone has removed the file, or put another in its place.
func (f *ownFile) isThere() bool {
	info, err := os.Lstat(f.path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	// A new file can get the inode of one that was removed.
	return info.Mode().IsRegular() && os.SameFile(info, f.info) && info.Size() == f.size
}

// ownFiles are in the order in which they were written, whatever the system's clock said.
type ownFiles []*ownFile

func (files ownFiles) bytes() (total int64) {
	for _, f := range files {
		total += f.size
	}
	return total
}

func (files *ownFiles) forgetMissing() {
	*files = slices.DeleteFunc(*files, func(f *ownFile) bool { return !f.isThere() })
}

func (files *ownFiles) remove(f *ownFile) error {
	if f.isThere() {
		if err := os.Remove(f.path); err != nil {
			return err
		}
	}
	*files = slices.DeleteFunc(*files, func(other *ownFile) bool { return other == f })
	return nil
}

// calm lists, oldest first, the files that are no part of an incident or its lead-in. One more incident is taken to start at next.
func (files ownFiles) calm(now, next time.Duration) (calm ownFiles) {
	end := now
	for _, f := range slices.Backward(files) {
		if f.Incident {
			next = f.Clock
		} else if next-min(end, f.Clock+f.Span) >= leadIn {
			calm = append(calm, f)
		}
		end = f.Clock
	}
	slices.Reverse(calm)
	return calm
}

// removeFirst deletes the first that it can, and never the file being written. Windows keeps a file that someone is reading.
func (r *rotator) removeFirst(candidates ownFiles) (freed int64, removed bool) {
	for _, f := range candidates {
		if (r.current == nil || f != r.current.ownFile) && r.files.remove(f) == nil {
			return f.size, true
		}
	}
	return 0, false
}

// expire goes by a file's start, so that nothing is kept beyond the age.
func (r *rotator) expire() {
	for len(r.files) > 0 && r.clock.now-r.files[0].Clock > r.limits.MaxAge {
		if _, removed := r.removeFirst(r.files[:1]); !removed {
			return
		}
	}
}

// makeRoom keeps within the size. It spares the latest calm files as it does an incident's, since one may be about to open.
func (r *rotator) makeRoom(bytes int64) error {
	errNoRoom := func() error {
		return fmt.Errorf("the latest samples do not fit into %d bytes, or older files cannot be deleted\nRaise --max-size, and check the directory's permissions", r.limits.MaxBytes)
	}
	if r.current.size+bytes > r.limits.MaxBytes { // No deletion would help.
		return errNoRoom()
	}
	for r.files.bytes()+bytes > r.limits.MaxBytes {
		if _, removed := r.removeFirst(append(r.files.calm(r.clock.now, r.clock.now), r.files...)); !removed {
			return errNoRoom()
		}
	}
	return nil
}

// freeing tries again while the disk is full and deleting calm files may help. It never deletes an incident's.
func (r *rotator) freeing(try func() error) error {
	next, needed := r.clock.now+leadIn, int64(enoughToFree)
	if r.inIncident() {
		next = r.clock.now
	}
	if r.current != nil {
		needed += int64(r.current.pending.Len())
	}
	for {
		err := try()
		if !isDiskFull(err) || r.freedInVain {
			return err
		}
		if r.freedInVain = needed <= 0; r.freedInVain {
			return err
		}
		freed, removed := r.removeFirst(r.files.calm(r.clock.now, next))
		if !removed {
			return err
		}
		needed -= freed
	}
}

func isDiskFull(err error) bool {
	const windowsDiskFull = syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull)
}
