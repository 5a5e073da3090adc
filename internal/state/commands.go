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

// Open reports whether the executor has work left on the command. A command stays in
// the state after its final result if the planner still needs that result: a confirmation
// that is not used yet, a dry run that passed, or a Job that the watch has not shown yet.
func (issued IssuedCommand) Open() bool {
	return issued.Result == nil || !issued.Result.Outcome.Final()
}

// CommandsOn returns a node's commands, oldest first. Commands that are not about a node
// are under the empty name. The slice is shared.
func (s *State) CommandsOn(node string) []IssuedCommand { return s.commands.Get("", node) }

// Commands yields every command, by node.
func (s *State) Commands() iter.Seq[IssuedCommand] {
	return func(yield func(IssuedCommand) bool) {
		for commands := range s.commands.All() {
			for _, issued := range commands {
				if !yield(issued) {
					return
				}
			}
		}
	}
}

// AlteredPatches yields the open patches that admission has rewritten, by node.
func (s *State) AlteredPatches() iter.Seq[*event.Command] { return s.altered.All() }

// Command returns the command with this ID on a node.
func (s *State) Command(node string, id event.ID) (IssuedCommand, bool) {
	return s.findCommand(node, func(c *event.Command) bool { return c.ID == id })
}

// CommandFor returns the command with this purpose on a node.
func (s *State) CommandFor(node string, purpose event.Purpose) (IssuedCommand, bool) {
	return s.findCommand(node, func(c *event.Command) bool { return c.Purpose() == purpose })
}

func (s *State) findCommand(node string, match func(*event.Command) bool) (IssuedCommand, bool) {
	for _, issued := range s.CommandsOn(node) {
		if match(issued.Command) {
			return issued, true
		}
	}
	return IssuedCommand{}, false
}

// PutCommand stores a command, replacing any other with the same purpose.
func (s *State) PutCommand(issued IssuedCommand) {
	node := issued.Command.Node.Name
	commands := s.commandsToChange(node)
	if at := slices.IndexFunc(commands, func(old IssuedCommand) bool { return old.Command.Purpose() == issued.Command.Purpose() }); at >= 0 {
		commands[at] = issued
	} else {
		commands = append(commands, issued)
	}
	s.commands.Set("", node, commands)
	if issued.Command.Altered != nil {
		s.altered.Set("", node, issued.Command)
	}
	if issued.Command.Patch != nil && !s.building {
		s.recount(node)
	}
}

// RemoveCommand removes a command, if it is there.
func (s *State) RemoveCommand(node string, id event.ID) {
	if patch := s.altered.Get("", node); patch != nil && patch.ID == id {
		s.altered.Delete("", node)
	}
	setOrDelete(&s.commands, node, slices.DeleteFunc(s.commandsToChange(node), func(issued IssuedCommand) bool { return issued.Command.ID == id }))
	if !s.building {
		s.recount(node)
	}
}

// commandsToChange returns a copy of a node's commands, because read-only states share the stored slice.
func (s *State) commandsToChange(node string) []IssuedCommand {
	commands := s.commands.Get("", node)
	if s.building {
		return commands
	}
	return append(make([]IssuedCommand, 0, len(commands)+1), commands...)
}
