package upstream

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A peer is the test binary, run again as a real SDK server. Its mode is the
// way in which it is unusual.
type peer struct {
	*mcp.Server
	mode string
	life *os.File // takes a line for each event that a test waits for
}

func newPeer(mode, lifeline string) *peer {
	p := &peer{mode: mode, life: must(os.OpenFile(lifeline, os.O_WRONLY, 0))}
	p.Server = mcp.NewServer(&mcp.Implementation{Name: "peer"}, &mcp.ServerOptions{PageSize: 4})
	p.AddReceivingMiddleware(p.intercept)
	p.addTools()
	return p
}

func runPeer(mode, lifeline string) {
	p := newPeer(mode, lifeline)
	switch mode {
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot log in with", secret)
		os.Exit(3)
	case "silent":
		fmt.Fprintln(os.Stderr, "waiting for a lock")
		p.report("started")
		time.Sleep(time.Minute)
	case "slow": // until the test makes a file
		p.report("waiting")
		for _, err := os.Stat("go"); err != nil; _, err = os.Stat("go") {
			time.Sleep(time.Millisecond)
		}
	case "noisy":
		fmt.Print("Listening on stdio\r\n\n{\"level\":\"info\"}\n", strings.Repeat("[", 1<<20), "\n\uFEFF")
	case "unfinished banner":
		fmt.Print(`Ready {port: 1} {"level":"info"}`)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		grandchild := exec.Command("sleep", "60")
		grandchild.Stdout = p.life
		must(0, grandchild.Start())
		defer time.Sleep(time.Minute)
	}
	p.report("started")
	_ = p.Run(context.Background(), &mcp.StdioTransport{})
}

func (p *peer) report(event string) { must(fmt.Fprintln(p.life, event)) }

// A verbatim result is sent as it is, however wrong.
type verbatim struct {
	mcp.ResultBase
	json.RawMessage
}

func (p *peer) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		params, _ := req.GetParams().(*mcp.CallToolParamsRaw)
		switch {
		case method == "server/discover" && p.mode != "modern":
			os.Exit(1) // as some older servers do
		case method == "initialize" && p.mode == "modern":
			return nil, &jsonrpc.Error{Code: mcp.CodeUnsupportedProtocolVersion, Message: "use server/discover"}
		case method == "tools/list" && os.Getenv("PEER_LIST") != "":
			return &verbatim{RawMessage: json.RawMessage(os.Getenv("PEER_LIST"))}, nil
		case method == "tools/list" && p.mode == "no list":
			return nil, &jsonrpc.Error{Code: 1, Message: "no list today"}
		case method == "tools/list" && p.mode == "counted":
			p.report("listed")
		case params != nil && params.Name == "verbatim":
			return &verbatim{RawMessage: params.Arguments}, nil
		}
		return next(ctx, method, req)
	}
}

type peerArgs struct {
	N int64 `json:"n"`
}

type peerTool func(context.Context, *mcp.CallToolRequest, peerArgs) (*mcp.CallToolResult, error)

func (p *peer) add(name string, run peerTool) {
	listed := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	p.AddTool(listed, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args peerArgs
		must(0, json.Unmarshal(req.Params.Arguments, &args))
		return run(ctx, req, args)
	})
}

func say(words ...any) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(words...)}}}, nil
}

func (p *peer) addTools() {
	for name, do := range map[string]func(n int64) any{
		"verbatim":     nil,
		"echo":         func(n int64) any { return n },
		"pid":          func(int64) any { return os.Getpid() },
		"environ":      func(int64) any { return os.Environ() },
		"fill":         func(n int64) any { return strings.Repeat("x", int(n)) },
		"grow":         func(int64) any { p.add("grown", p.progress); return "" },
		"stop_listing": func(int64) any { p.mode = "no list"; p.RemoveTools("stop_listing"); return "" },
		"freeze":       func(int64) any { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP); select {} },
		"crash":        func(int64) any { fmt.Fprint(os.Stderr, "out of memory"); os.Exit(7); return nil },
		"chatter": func(n int64) any {
			return must(fmt.Fprint(os.Stderr, strings.Repeat("y", 1<<20), strings.Repeat("\nkey "+secret, int(n)), "\n"))
		},
		"endless": func(int64) any {
			for {
				fmt.Print(strings.Repeat("x", 1<<16))
			}
		},
	} {
		p.add(name, func(_ context.Context, _ *mcp.CallToolRequest, args peerArgs) (*mcp.CallToolResult, error) {
			return say(do(args.N))
		})
	}
	p.add("hang", p.hang)
	p.add("progress", p.progress)
	p.add("refuse", p.refuse)
	p.add("ask", p.ask)
	p.add("nag", p.nag)
	p.add("roots", p.roots)
}

func (p *peer) hang(ctx context.Context, _ *mcp.CallToolRequest, _ peerArgs) (*mcp.CallToolResult, error) {
	p.report("hanging")
	<-ctx.Done()
	p.report("cancelled")
	return nil, ctx.Err()
}

func (*peer) progress(ctx context.Context, req *mcp.CallToolRequest, args peerArgs) (*mcp.CallToolResult, error) {
	for i := range args.N {
		must(0, req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: req.Params.GetProgressToken(), Progress: float64(i + 1), Total: float64(args.N), Message: "own words",
		}))
	}
	return say("done")
}

func (*peer) refuse(_ context.Context, _ *mcp.CallToolRequest, args peerArgs) (*mcp.CallToolResult, error) {
	return nil, &jsonrpc.Error{Code: args.N, Message: "own words " + secret + strings.Repeat(".", 1<<20)}
}

// ask has two questions. The SDK puts them in the style of the revision.
func (*peer) ask(_ context.Context, req *mcp.CallToolRequest, _ peerArgs) (*mcp.CallToolResult, error) {
	if answers := req.Params.InputResponses; answers != nil {
		return say(answers["form"].(*mcp.ElicitResult).Action, " ", answers["url"].(*mcp.ElicitResult).Action, " ", req.Params.RequestState)
	}
	return &mcp.CallToolResult{RequestState: "kept", InputRequests: mcp.InputRequestMap{
		"form": &mcp.ElicitParams{Message: "Name?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"a":{"type":"object"}}}`)},
		"url":  &mcp.ElicitParams{Mode: "url", Message: "Log in", URL: "https://example.invalid/", ElicitationID: "1"},
	}}, nil
}

func (*peer) nag(context.Context, *mcp.CallToolRequest, peerArgs) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"again": &mcp.ElicitParams{Message: "Sure?"}}}, nil
}

func (*peer) roots(_ context.Context, req *mcp.CallToolRequest, _ peerArgs) (*mcp.CallToolResult, error) {
	if req.Params.InputResponses != nil {
		return say("answered")
	}
	var requests mcp.InputRequestMap
	must(0, json.Unmarshal([]byte(`{"roots":{"method":"roots/list","params":{}}}`), &requests))
	return &mcp.CallToolResult{InputRequests: requests}, nil
}
