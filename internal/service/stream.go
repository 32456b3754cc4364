package service

import (
	"context"
	"fmt"
	"time"

	"github.com/planward/planward/api"
)

const (
	eventsPerBatch = 64
	// quietFor is the longest that a stream is silent, so that proxies keep it open.
	quietFor = 15 * time.Second
)

// Batch is a part of a run's stream, encoded as server-sent events.
type Batch struct {
	Frames []byte
	// End says that nothing follows.
	End  bool
	last int64
}

// Stream follows one run. It is for one goroutine.
type Stream struct {
	s     *Service
	watch *watch
	after int64
}

// OpenStream follows a run from after the event with that id. The caller closes it.
func (s *Service) OpenStream(ctx context.Context, c *Caller, at At, after int64) (*Stream, error) {
	if _, err := s.inRun(ctx, c, at, api.RoleViewer); err != nil {
		return nil, err
	}
	return &Stream{s: s, watch: s.hub.watch(at.RunID), after: after}, nil
}

// FindStreamPosition returns the id of a run's newest event. Take it before
// reading the run, and a stream opened there misses nothing.
func (s *Service) FindStreamPosition(ctx context.Context, c *Caller, at At) (int64, error) {
	r, err := s.inRun(ctx, c, at, api.RoleViewer)
	if err != nil {
		return 0, err
	}
	return r.EventSeq, nil
}

func (st *Stream) Close() { st.watch.close() }

// Next waits for events. After a quiet while it returns a comment instead.
func (st *Stream) Next(ctx context.Context) (Batch, error) {
	quiet := time.NewTimer(quietFor)
	defer quiet.Stop()
	for {
		after := st.after
		batch, grew, err := st.watch.read(after, func() (Batch, error) { return st.s.readStream(ctx, st.watch.runID, after) })
		if err != nil || len(batch.Frames) > 0 {
			st.after = max(after, batch.last)
			return batch, err
		}
		select {
		case <-grew:
		case <-quiet.C:
			return Batch{Frames: []byte(": waiting\n\n")}, nil
		case <-st.s.hub.closed:
			return Batch{End: true}, nil
		case <-ctx.Done():
			return Batch{}, ctx.Err()
		}
	}
}

func (s *Service) readStream(ctx context.Context, runID, after int64) (Batch, error) {
	// Others share this read, so it must not end with the first one's request.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	events, end, err := s.db.FindEvents(ctx, runID, after, eventsPerBatch)
	batch := Batch{End: end}
	for _, e := range events {
		batch.Frames, batch.last = fmt.Appendf(batch.Frames, "id: %d\nevent: %s\ndata: %s\n\n", e.Seq, e.Kind, e.Payload), e.Seq
	}
	if end {
		batch.Frames = fmt.Appendf(batch.Frames, "event: %s\ndata: {}\n\n", api.StreamEnd)
	}
	return batch, err
}
