package guest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"wheelhouse/internal/guest/link"
)

// A proxyPort is the TCP port at which the desktop's programs reach the runner's proxy. The runner
// requests each connection and each read, which provides backpressure.
type proxyPort struct {
	listener atomic.Pointer[net.TCPListener]
	last     atomic.Int64
	conns    sync.Map // by number
}

func (p *proxyPort) listen() error {
	listener, err := net.Listen("tcp", link.ProxyAddress)
	if err == nil {
		p.listener.Store(listener.(*net.TCPListener))
	}
	return err
}

func (p *proxyPort) with(ctx context.Context, number int, do func(net.Conn) error) error {
	found, open := p.conns.Load(number)
	if !open {
		return net.ErrClosed
	}
	conn := found.(net.Conn)
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	return do(conn)
}

func (p *proxyPort) handle(s link.Server) {
	link.Handle(s, link.Accept, func(ctx context.Context, _ link.None) (int, error) {
		listener := p.listener.Load()
		if listener == nil {
			return 0, net.ErrClosed
		}
		defer context.AfterFunc(ctx, func() { listener.Close() })()
		conn, err := listener.Accept()
		number := int(p.last.Add(1))
		if err == nil {
			p.conns.Store(number, conn)
		}
		return number, err
	})
	link.HandleData(
		s,
		link.Receive,
		func(ctx context.Context, number int, _ []byte) (_ link.None, data []byte, _ error) {
			_ = p.with(ctx, number, func(conn net.Conn) error { // an empty reply means end of stream
				data = make([]byte, 64<<10)
				n, err := conn.Read(data)
				data = data[:n]
				return err
			})
			return link.None{}, data, nil
		},
	)
	link.HandleData(s, link.Send, func(ctx context.Context, number int, data []byte) (link.None, []byte, error) {
		return link.None{}, nil, p.with(ctx, number, func(conn net.Conn) error {
			_, err := conn.Write(data)
			return err
		})
	})
	link.Handle(s, link.HangUp, func(ctx context.Context, number int) (link.None, error) {
		defer p.conns.Delete(number)
		return link.None{}, p.with(ctx, number, net.Conn.Close)
	})
}
