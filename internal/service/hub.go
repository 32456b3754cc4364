package service

import (
	"context"
	"sync"
	"time"

	"github.com/planward/planward/internal/store"
)

// hub wakes those who wait for news of a run. It carries no news itself, so a slow reader holds nothing up.
type hub struct {
	mu      sync.Mutex
	watches map[int64]*watch
	// closed ends all waiting of clients, for a shutdown.
	closed    chan struct{}
	closeOnce sync.Once
}

// watch is shared by all who wait for one run. Take a channel before reading
// the run: it is closed by any change after that.
type watch struct {
	hub   *hub
	runID int64
	users int

	statusChanged chan struct{}
	streamGrew    chan struct{}
	// reads are the reads of the stream since it last grew, by cursor.
	reads map[int64]func() (Batch, error)
}

func newHub() *hub { return &hub{watches: map[int64]*watch{}, closed: make(chan struct{})} }

func (h *hub) watch(runID int64) *watch {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.watches[runID]
	if w == nil {
		w = &watch{hub: h, runID: runID, statusChanged: make(chan struct{}), streamGrew: make(chan struct{})}
		h.watches[runID] = w
	}
	w.users++
	return w
}

func (w *watch) close() {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	if w.users--; w.users == 0 {
		delete(w.hub.watches, w.runID)
	}
}

func (w *watch) status() <-chan struct{} {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	return w.statusChanged
}

// maxSharedReads bounds what the readers of one run keep in memory.
const maxSharedReads = 16

// read lets all readers at one cursor share a query.
func (w *watch) read(after int64, query func() (Batch, error)) (Batch, <-chan struct{}, error) {
	w.hub.mu.Lock()
	shared, grew := w.reads[after], w.streamGrew
	if shared == nil {
		if w.reads == nil || len(w.reads) >= maxSharedReads {
			w.reads = map[int64]func() (Batch, error){}
		}
		shared = sync.OnceValues(query)
		w.reads[after] = shared
	}
	w.hub.mu.Unlock()

	batch, err := shared()
	if err != nil {
		w.hub.mu.Lock()
		delete(w.reads, after)
		w.hub.mu.Unlock()
	}
	return batch, grew, err
}

func (w *watch) wake(status bool) {
	close(w.streamGrew)
	w.streamGrew, w.reads = make(chan struct{}), nil
	if status {
		close(w.statusChanged)
		w.statusChanged = make(chan struct{})
	}
}

func (h *hub) notify(n store.Notice) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if w := h.watches[n.RunID]; w != nil {
		w.wake(n.Status)
	}
}

func (h *hub) wakeAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.watches {
		w.wake(true)
	}
}

// Listen carries the database's notices to those who wait, until ctx ends.
func (s *Service) Listen(ctx context.Context) {
	for {
		// Everyone looks again after a reconnect, since notices were missed.
		err := s.db.Listen(ctx, s.hub.wakeAll, s.hub.notify)
		if ctx.Err() != nil {
			return
		}
		s.log.Debug("lost the connection for live updates", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// EndStreams lets go of every client that waits, so that the HTTP server can stop.
func (s *Service) EndStreams() { s.hub.closeOnce.Do(func() { close(s.hub.closed) }) }
