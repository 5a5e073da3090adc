package feed

import (
	"github.com/rollbook/rollbook/internal/engine"
	"github.com/rollbook/rollbook/internal/event"
)

// Feed is the input of a running engine.
type Feed struct {
	inputs chan []event.Input
	// done is closed when the engine has returned err.
	done chan struct{}
	err  error
}

// bufferSize is small, because one entry can be a whole page of a list.
const bufferSize = 128

// Start runs the engine. It calls stopped when the engine fails or the Feed is closed.
func Start(e *engine.Engine, publish func(engine.Output), stopped func()) *Feed {
	f := &Feed{inputs: make(chan []event.Input, bufferSize), done: make(chan struct{})}
	go func() {
		f.err = e.Run(f.inputs, publish)
		close(f.done)
		stopped()
	}()
	return f
}

// Send gives the engine inputs. It blocks while the buffer is full, and drops them once the engine has stopped.
func (f *Feed) Send(inputs []event.Input) {
	select {
	case f.inputs <- inputs:
	case <-f.done:
	}
}

// SendFact is Send for one fact.
func (f *Feed) SendFact(fact event.Body) { f.Send([]event.Input{{Body: fact}}) }

// Done is closed when the engine has stopped.
func (f *Feed) Done() <-chan struct{} { return f.done }

// Close waits until the engine has handled what it was sent, and returns its error. Nothing may be sent afterwards.
func (f *Feed) Close() error {
	close(f.inputs)
	<-f.done
	return f.err
}
