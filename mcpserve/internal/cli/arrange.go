package cli

import (
	"slices"
	"strings"

	"github.com/peterbourgon/ff/v3/ffcli"
)

// arrange puts args in the one order that ffcli reads: the command's name,
// its flags, then its arguments. So flags may be typed anywhere. It also
// returns the arguments by themselves.
func arrange(root *ffcli.Command, args []string) (chosen *ffcli.Command, arranged, plain []string) {
	var name, flags []string
	chosen = root
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--version" && chosen == root {
			arg = "version"
		}
		sub := slices.IndexFunc(chosen.Subcommands, func(c *ffcli.Command) bool { return strings.EqualFold(c.Name, arg) })
		switch {
		case arg == "--":
			plain, i = append(plain, args[i+1:]...), len(args)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if !takesValue(root, strings.TrimLeft(arg, "-")) {
				continue
			}
			if i++; i == len(args) {
				return chosen, slices.Concat(name, flags), plain // so that the value is reported missing
			}
			flags = append(flags, args[i])
		case sub >= 0 && plain == nil:
			name, chosen = append(name, arg), chosen.Subcommands[sub]
		case arg == "help" && chosen.Subcommands != nil && plain == nil:
			flags = append(flags, "--help")
		default:
			plain = append(plain, arg)
		}
	}
	return chosen, slices.Concat(name, flags, []string{"--"}, plain), plain
}

// takesValue looks in every command, since a flag may come before its own.
func takesValue(c *ffcli.Command, name string) bool {
	if f := c.FlagSet.Lookup(name); f != nil {
		_, isBool := f.Value.(interface{ IsBoolFlag() bool })
		return !isBool
	}
	return slices.ContainsFunc(c.Subcommands, func(sub *ffcli.Command) bool { return takesValue(sub, name) })
}
