// Command mcp-serve lets an MCP host hand work to a second agent, over stdio.
// Its subcommands are the owner's tools to set that up, see it and fix it.
//
// Start at [cli.Main].
package main

import (
	"os"

	"openprogram.internal/mcpserve/internal/cli"
)

// version is set by the linker in a release.
var version = "dev"

func main() {
	os.Exit(cli.Main(version, os.Args[1:]))
}
