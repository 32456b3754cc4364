package service

import (
	"context"
	"sync"
	"time"

	"github.com/planward/planward/api"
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
	interrupted   chan struct{}
	streamGrew    chan struct{}
	// reads are the reads of the stream since it last grew, by cursor.
	reads map[int64]func() (Batch, error)
	// woken is when the stream's readers last were, and due says that a timer will wake them again.
	woken time.Time
	due   bool
}

func newHub() *hub { return &hub{watches: map[int64]*watch{}, closed: make(chan struct{})} }

func (h *hub) watch(runID int64) *watch {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := h.watches[runID]
	if w == nil {
		w = &watch{hub: h, runID: runID, statusChanged: make(chan struct{}), interrupted: make(chan struct{}), streamGrew: make(chan struct{})}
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

// interruption is status without the changes that leave the run in progress.
func (w *watch) interruption() <-chan struct{} {
	w.hub.mu.Lock()
	defer w.hub.mu.Unlock()
	return w.interrupted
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

// The readers of a stream are woken less often the more there are, so that
// their cost is bounded and each gets larger batches.
const (
	pausePerReader = time.Millisecond
	maxPause       = 500 * time.Millisecond
)

// wake needs the hub's lock.
func (w *watch) wake(status api.Status) {
	if status != "" {
		signal(&w.statusChanged)
	}
	if status != "" && status != api.StatusInProgress {
		signal(&w.interrupted)
	}
	pause := min(time.Duration(w.users)*pausePerReader, maxPause) - time.Since(w.woken)
	switch {
	case status != "" || pause <= 0:
		signal(&w.streamGrew)
		w.reads, w.woken = nil, time.Now()
	case !w.due:
		w.due = true
		time.AfterFunc(pause, func() {
			w.hub.mu.Lock()
			defer w.hub.mu.Unlock()
			w.due = false
			w.wake("")
		})
	}
}

func signal(c *chan struct{}) {
	close(*c)
	*c = make(chan struct{})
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
		w.wake(api.StatusInitial) // it could be anything by now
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
