package state

import (
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// IssuedCommand is a command that still matters, with its latest result if it has one.
type IssuedCommand struct {
	Command *event.Command
	Result  *event.Result
}

// Open reports whether the executor has work left on the command. An order
// is kept past its final result if that is worth knowing: a confirmation not yet
// used, a dry run that passed, or a Job that the watch has yet to show.
func (o IssuedCommand) Open() bool { return o.Result == nil || !o.Result.Outcome.Final() }

// CommandsOn returns a node's orders, oldest first. Those for no node are under
// the empty name. The slice is shared.
func (s *State) CommandsOn(node string) []IssuedCommand { return s.orders.Get("", node) }

// Commands yields every order, by node.
func (s *State) Commands() iter.Seq[IssuedCommand] {
	return func(yield func(IssuedCommand) bool) {
		for orders := range s.orders.All() {
			for _, o := range orders {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// Command returns the order for a command on a node.
func (s *State) Command(node string, id event.ID) (IssuedCommand, bool) {
	return s.findOrder(node, func(c *event.Command) bool { return c.ID == id })
}

// CommandFor returns the order that serves a purpose on a node.
func (s *State) CommandFor(node string, purpose event.Purpose) (IssuedCommand, bool) {
	return s.findOrder(node, func(c *event.Command) bool { return c.Purpose() == purpose })
}

func (s *State) findOrder(node string, match func(*event.Command) bool) (IssuedCommand, bool) {
	for _, o := range s.CommandsOn(node) {
		if match(o.Command) {
			return o, true
		}
	}
	return IssuedCommand{}, false
}

// PutCommand stores an order in place of any other for the same purpose.
func (s *State) PutCommand(o IssuedCommand) {
	node := o.Command.Node.Name
	orders := s.ordersToChange(node)
	if at := slices.IndexFunc(orders, func(old IssuedCommand) bool { return old.Command.Purpose() == o.Command.Purpose() }); at >= 0 {
		orders[at] = o
	} else {
		orders = append(orders, o)
	}
	s.orders.Set("", node, orders)
}

// RemoveCommand drops the order for a command, if there is one.
func (s *State) RemoveCommand(node string, id event.ID) {
	setOrDelete(&s.orders, node, slices.DeleteFunc(s.ordersToChange(node), func(o IssuedCommand) bool { return o.Command.ID == id }))
}

func (s *State) ordersToChange(node string) []IssuedCommand {
	orders := s.orders.Get("", node)
	if s.building {
		return orders
	}
	return append(make([]IssuedCommand, 0, len(orders)+1), orders...)
}
