package service

import (
	"math"
	"sync"

	"github.com/google/uuid"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache keeps what was last used of finished action executions, up to a number of bytes.
type cache[V any] struct {
	mu    sync.Mutex
	lru   *simplelru.LRU[uuid.UUID, sized[V]]
	bytes int
	limit int
}

type sized[V any] struct {
	value V
	bytes int
}

func newCache[V any](limit int) *cache[V] {
	c := &cache[V]{limit: limit}
	// The only error is for a size below one.
	c.lru, _ = simplelru.NewLRU(math.MaxInt, func(_ uuid.UUID, old sized[V]) { c.bytes -= old.bytes })
	return c
}

func (c *cache[V]) get(id uuid.UUID) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.lru.Get(id)
	return entry.value, ok
}

func (c *cache[V]) put(id uuid.UUID, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lru.Remove(id)
	if bytes > c.limit {
		return
	}
	c.lru.Add(id, sized[V]{value, bytes})
	for c.bytes += bytes; c.bytes > c.limit; {
		c.lru.RemoveOldest()
	}
}
