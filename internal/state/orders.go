package state

import (
	"iter"
	"slices"

	"github.com/rollbook/rollbook/internal/event"
)

// Order is a command that still matters, with its latest result if it has one.
type Order struct {
	Command *event.Command
	Result  *event.Result
}

// Open reports whether the executor has work left on the command. An order
// is kept past its final result if that is worth knowing: a confirmation not yet
// used, a dry run that passed, or a Job that the watch has yet to show.
func (o Order) Open() bool { return o.Result == nil || !o.Result.Outcome.Final() }

// OrdersOn returns a node's orders, oldest first. Those for no node are under
// the empty name. The slice is shared.
func (s *State) OrdersOn(node string) []Order { return s.orders.Get("", node) }

// Orders yields every order, by node.
func (s *State) Orders() iter.Seq[Order] {
	return func(yield func(Order) bool) {
		for orders := range s.orders.All() {
			for _, o := range orders {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// Order returns the order for a command on a node.
func (s *State) Order(node string, id event.ID) (Order, bool) {
	return s.findOrder(node, func(c *event.Command) bool { return c.ID == id })
}

// OrderFor returns the order that serves a purpose on a node.
func (s *State) OrderFor(node string, purpose event.Purpose) (Order, bool) {
	return s.findOrder(node, func(c *event.Command) bool { return c.Purpose() == purpose })
}

func (s *State) findOrder(node string, match func(*event.Command) bool) (Order, bool) {
	for _, o := range s.OrdersOn(node) {
		if match(o.Command) {
			return o, true
		}
	}
	return Order{}, false
}

// PutOrder stores an order in place of any other for the same purpose.
func (s *State) PutOrder(o Order) {
	node := o.Command.Node.Name
	orders := s.ordersToChange(node)
	if at := slices.IndexFunc(orders, func(old Order) bool { return old.Command.Purpose() == o.Command.Purpose() }); at >= 0 {
		orders[at] = o
	} else {
		orders = append(orders, o)
	}
	s.orders.Set("", node, orders)
}

// RemoveOrder drops the order for a command, if there is one.
func (s *State) RemoveOrder(node string, id event.ID) {
	setOrDelete(&s.orders, node, slices.DeleteFunc(s.ordersToChange(node), func(o Order) bool { return o.Command.ID == id }))
}

func (s *State) ordersToChange(node string) []Order {
	orders := s.orders.seek("", node)
	if s.building {
		return orders
	}
	return append(make([]Order, 0, len(orders)+1), orders...)
}
