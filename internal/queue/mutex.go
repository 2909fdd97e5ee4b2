package queue

import "context"

// A Mutex is a lock that is granted in the order in which Lock was called, and whose wait a
// context can cancel. The zero value is an unlocked Mutex.
type Mutex struct {
	waiters Keyed[struct{}]
}

// Lock waits for the mutex, and returns the function that releases it. Calling unlock again does
// nothing. If ctx has ended, Lock returns its cause and does not take the mutex, even a free one.
func (m *Mutex) Lock(ctx context.Context) (unlock func(), err error) {
	ticket := m.waiters.Join(struct{}{})
	if err := ticket.Wait(ctx); err != nil {
		ticket.Leave()
		return nil, err
	}
	return ticket.Leave, nil
}
