package queue

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
)

func TestAMutexIsGrantedInOrderAndSkipsACancelledWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mutex Mutex
		unlock, err := mutex.Lock(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		cancellable, cancel := context.WithCancel(t.Context())
		var order []int
		for i, ctx := range []context.Context{t.Context(), cancellable, t.Context()} {
			go func() {
				unlock, err := mutex.Lock(ctx)
				if errors.Is(err, context.Canceled) {
					return
				}
				defer unlock()
				order = append(order, i)
			}()
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		unlock()
		synctest.Wait()
		if !slices.Equal(order, []int{0, 2}) {
			t.Errorf("the mutex was granted to %v", order)
		}
	})
}
