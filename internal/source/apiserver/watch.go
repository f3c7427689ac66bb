package apiserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// WatchTimeout is when the server is asked to end a watch. One that outlasts it has gone silent.
const WatchTimeout = 2 * time.Minute

// Cursor is how far one resource has been seen.
type Cursor struct {
	path, resourceVersion string
}

// WatchResult is how a watch ended.
type WatchResult struct {
	// Changed is set if an object was added, modified or deleted.
	Changed bool
	// Next is where to resume otherwise.
	Next Cursor
}

// Watch waits for the first change after a cursor, or for the server to end the watch.
// It calls opened once the server has accepted it.
func (c *Client) Watch(ctx context.Context, from Cursor, opened func()) (WatchResult, error) {
	path := fmt.Sprintf("%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=%s",
		from.path, int(WatchTimeout.Seconds()), url.QueryEscape(from.resourceVersion))
	result, _, err := fetch(ctx, c, request{path: path, streams: WatchTimeout}, func(body io.Reader, _ Response) (WatchResult, error) {
		opened()
		return readEvents(body, from)
	})
	if err != nil {
		return WatchResult{Next: from}, err
	}
	return result, nil
}

func readEvents(body io.Reader, at Cursor) (WatchResult, error) {
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType
			Object struct {
				Metadata metav1.ListMeta
				// Message is that of a Status, such as the 410 for a resourceVersion that is too old.
				Message string
			}
		}
		if err := events.Decode(&event); errors.Is(err, io.EOF) {
			return WatchResult{Next: at}, nil
		} else if err != nil {
			return WatchResult{}, err
		}
		switch event.Type {
		case watch.Added, watch.Modified, watch.Deleted:
			return WatchResult{Changed: true}, nil
		case watch.Bookmark:
			at.resourceVersion = cmp.Or(event.Object.Metadata.ResourceVersion, at.resourceVersion)
		default:
			return WatchResult{}, errors.New(cmp.Or(event.Object.Message, "it is not a watch"))
		}
	}
}
