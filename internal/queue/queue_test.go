package queue

import (
	"context"
	"slices"
	"sync"
	"testing"
)

func TestTicketsRunInTheOrderOfJoining(t *testing.T) {
	var keyed Keyed[string]
	var order, want []int
	var running sync.WaitGroup
	tickets := make([]*Ticket, 200)
	for i := range tickets {
		tickets[i] = keyed.Join("a")
	}
	for i, ticket := range slices.Backward(tickets) {
		if i%7 == 3 {
			ticket.Leave() // before its turn
			continue
		}
		want = slices.Insert(want, 0, i)
		running.Go(func() {
			defer ticket.Leave()
			if ticket.Wait(t.Context()) == nil {
				order = append(order, i)
			}
		})
	}
	running.Wait()
	if !slices.Equal(order, want) || len(keyed.queues) != 0 {
		t.Errorf("order %v, with %d lines left", order, len(keyed.queues))
	}
}

func TestLinesAreApartAndWaitsEnd(t *testing.T) {
	var keyed Keyed[string]
	keyed.Join("a")
	second, other := keyed.Join("a"), keyed.Join("b")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if second.IsFirst() || !other.IsFirst() || second.Wait(ctx) == nil {
		t.Error("a ticket got ahead, or waited for another line")
	}
}
