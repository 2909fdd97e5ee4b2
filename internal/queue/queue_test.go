package queue

import (
	"context"
	"slices"
	"sync"
	"testing"
)

func TestTicketsRunInTheOrderOfJoining(t *testing.T) {
	var lines Keyed[string]
	var order, want []int
	var running sync.WaitGroup
	tickets := make([]*Ticket, 200)
	for i := range tickets {
		tickets[i] = lines.Join("a")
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
	if !slices.Equal(order, want) || len(lines.queues) != 0 {
		t.Errorf("order %v, with %d lines left", order, len(lines.queues))
	}
}

func TestLinesAreApartAndWaitsEnd(t *testing.T) {
	var lines Keyed[string]
	lines.Join("a")
	second, other := lines.Join("a"), lines.Join("b")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if second.IsFirst() || !other.IsFirst() || second.Wait(ctx) == nil {
		t.Error("a ticket got ahead, or waited for another line")
	}
}
