package intake

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"millrace/component"
)

// Receiver is a source of UDP datagrams.
type Receiver struct {
	listener
	// Handle takes one datagram, and must not keep its bytes.
	Handle func(datagram []byte, from netip.AddrPort) error

	socket *net.UDPConn
}

// NewReceiver returns a receiver that is not yet bound.
func NewReceiver(host string, port int) *Receiver {
	r := &Receiver{}
	r.locate("udp", host, port)
	return r
}

// Open binds the port.
func (r *Receiver) Open(env component.Env) error {
	return r.open(env, func(address string) (net.Addr, error) {
		socket, err := net.ListenPacket("udp", address)
		if err != nil {
			return nil, err
		}
		r.socket = socket.(*net.UDPConn)
		// Both are wishes: the kernel caps the buffer at net.core.rmem_max, and may not count drops.
		_ = r.socket.SetReadBuffer(budget)
		if raw, err := r.socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RXQ_OVFL, 1) })
		}
		return socket.LocalAddr(), nil
	})
}

// Close implements component.Component.
func (r *Receiver) Close() error {
	_ = r.socket.Close() // it has nothing to flush
	return r.Queue.Close()
}

// Run implements component.Runner.
func (r *Receiver) Run(ctx context.Context) { r.Queue.Run(ctx, func() { r.receive(ctx) }) }

func (r *Receiver) receive(ctx context.Context) {
	dropped := r.Env.Counter("datagrams_dropped", "Datagrams that the kernel dropped because the socket's buffer was full.")
	reads := newDeadline(ctx, 0, r.socket.SetReadDeadline)
	datagram, control := make([]byte, 64<<10), make([]byte, unix.CmsgSpace(4))
	for counted := uint32(0); ; {
		var size, controlSize int
		var from netip.AddrPort
		err := reads.limit(func() (err error) {
			size, controlSize, _, from, err = r.socket.ReadMsgUDPAddrPort(datagram, control)
			return err
		})
		if err == nil {
			err = r.Handle(datagram[:size], netip.AddrPortFrom(from.Addr().Unmap(), from.Port()))
		}
		if err != nil && ctx.Err() != nil {
			return
		} else if err != nil {
			r.Env.Log.Error("cannot receive", "error", err)
			time.Sleep(errorPause)
		}
		if total := binary.NativeEndian.Uint32(control[unix.CmsgLen(0):]); controlSize > 0 && total != counted {
			dropped.Add(float64(total - counted))
			r.Env.Log.Warn("the kernel dropped datagrams; raise net.core.rmem_max, or send over TCP", "datagrams", total-counted)
			counted = total
		}
	}
}
