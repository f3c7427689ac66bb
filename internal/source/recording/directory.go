package recording

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

const (
	lockName = ".monitor.lock"
	// idName holds the ID in the names of the directory's own files, which tells them from any that were copied in.
	idName   = ".monitor.id"
	idLength = 8
)

var (
	idPattern   = regexp.MustCompile(`^[a-z2-7]{8}$`)
	rotatedName = regexp.MustCompile(`^monitor-\d{8}T\d{6}Z-([a-z2-7]{8})-\d+(-incident)?\.apf\.gz$`)
)

func (r *rotation) fileName(id string) string {
	kind := ""
	if r.Incident {
		kind = "-incident"
	}
	return fmt.Sprintf("monitor-%s-%s-%06d%s.apf.gz", r.Started.UTC().Format("20060102T150405Z"), id, r.Sequence, kind)
}

// IsDirClutter reports whether a file is one that a Dir leaves and that holds no samples: its lock,
// its ID, or a recording that has just been deleted or ends before its first sample.
func IsDirClutter(path string) bool {
	name := filepath.Base(path)
	if !rotatedName.MatchString(name) {
		return name == lockName || name == idName
	}
	_, err := OpenFile(name, path)
	return errors.Is(err, errEmpty) || errors.Is(err, fs.ErrNotExist)
}

// directory is the lock on a directory, and the files in it that may be deleted.
type directory struct {
	path string
	lock *flock.Flock
	// lockFile tells whether the file that was locked is still the one in the directory.
	lockFile fs.FileInfo
	id       string
	sequence int
	files    ownFiles
}

// claim locks the directory and finds its own files. It does so again if someone has emptied or removed the directory.
func (d *directory) claim() error {
	path := filepath.Join(d.path, lockName)
	info, err := os.Lstat(path)
	switch {
	case err == nil && d.lock != nil && os.SameFile(info, d.lockFile):
		return nil
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file, so the directory cannot be locked\nRemove it, or name another directory", path)
	}
	if err := cmp.Or(d.release(), os.MkdirAll(d.path, 0o700)); err != nil {
		return errDirectory(err)
	}
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR)) // NFS locks only a file that is open for writing.
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return errDirectory(err)
	case !locked:
		return fmt.Errorf("another monitor is recording in %s\nStop it, or give this one a directory of its own", d.path)
	}
	d.lock = lock
	if d.lockFile, err = os.Lstat(path); err == nil {
		err = d.scan()
	}
	if err != nil {
		return errors.Join(errDirectory(err), d.release())
	}
	return nil
}

func errDirectory(err error) error {
	return fmt.Errorf("cannot keep recordings in the directory: %w\nName a directory that you can write to", err)
}

// release leaves the lock's file, since removing it would let two processes lock two files of one name.
func (d *directory) release() error {
	lock := d.lock
	if d.lock = nil; lock == nil {
		return nil
	}
	return lock.Unlock()
}

// savedID is empty if the directory has none.
func (d *directory) savedID() (string, error) {
	text, err := os.ReadFile(filepath.Join(d.path, idName))
	if id := strings.TrimSpace(string(text)); idPattern.MatchString(id) {
		return id, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return "", err
}

// scan takes a file for its own only if its name has the directory's ID, and is the one that its header gives.
func (d *directory) scan() error {
	id, err := d.savedID()
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	d.id, d.files = cmp.Or(id, d.id, strings.ToLower(rand.Text()[:idLength])), nil
	for _, entry := range entries {
		parts := rotatedName.FindStringSubmatch(entry.Name())
		if parts == nil || parts[1] != d.id || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(d.path, entry.Name())
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		switch file, err := OpenFile(path, path); {
		case errors.Is(err, errEmpty):
			_ = os.Remove(path) // Readers pass over it anyway.
		case err == nil && file.rotation != nil && file.rotation.fileName(d.id) == entry.Name():
			d.files = append(d.files, &ownFile{rotation: *file.rotation, path: path, info: info, size: info.Size()})
			d.sequence = max(d.sequence, file.rotation.Sequence)
		}
	}
	slices.SortFunc(d.files, func(a, b *ownFile) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return nil
}

// createNew never opens a file that is there, nor follows a link.
func createNew(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (d *directory) saveID() error {
	if id, err := d.savedID(); id != "" || err != nil {
		return err
	}
	path := filepath.Join(d.path, idName)
	_ = os.Remove(path) // A full disk can leave it empty.
	file, err := createNew(path)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, d.id)
	return cmp.Or(err, file.Sync(), file.Close())
}

// create adds the next file.
func (d *directory) create(r rotation) (*ownFile, *os.File, error) {
	if err := d.saveID(); err != nil {
		return nil, nil, err
	}
	r.Sequence = d.sequence + 1
	own := &ownFile{rotation: r, path: filepath.Join(d.path, r.fileName(d.id))}
	file, err := createNew(own.path)
	if err != nil {
		return nil, nil, err
	}
	if own.info, err = file.Stat(); err != nil {
		file.Close()
		return nil, nil, err
	}
	d.sequence, d.files = r.Sequence, append(d.files, own)
	return own, file, nil
}
