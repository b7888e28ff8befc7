package scenario

import (
	"flag"
	"os"
	"syscall"

	"openprogram.internal/testscripts/internal/host"
)

// A server is one mcp-serve process.
type server struct {
	*host.Conn
	client *host.Client // nil for a raw connection
	calls  []*call
	unread int // the index of the first frame that recv may return
}

// config installs a file as config.json.
func (w *world) config(args []string) error {
	w.usage(len(args) == 1, "config FILE")
	w.home.WriteConfig(w.expand(w.ReadFile(args[0])))
	return nil
}

// connect starts a server and makes it the current one.
func (w *world) connect(args []string) error {
	var options host.Options
	var name string
	var raw bool
	serverArgs := w.parse(args, func(flags *flag.FlagSet) {
		flags.StringVar(&name, "as", "", "")
		flags.BoolVar(&raw, "raw", false, "")
		flags.StringVar(&options.Revision, "revision", "", "")
		flags.StringVar(&options.ClientName, "client", "", "")
		flags.Func("env", "", func(pair string) error {
			options.Env = append(options.Env, pair)
			return nil
		})
	})
	options.Args = serverArgs
	w.home.Token = w.Getenv(host.TokenVariable)

	s := &server{}
	w.t.Cleanup(func() { w.checkCalls(s) }) // runs once the server has stopped
	var err error
	if raw {
		s.Conn, err = w.home.Start(options)
		w.Check(err)
		go s.Drain()
	} else {
		s.client, err = w.home.Dial(options)
		w.Check(err)
		s.Conn = s.client.Conn
	}
	w.servers[name], w.current = s, s
	return nil
}

func (w *world) use(args []string) error {
	w.usage(len(args) == 1 && w.servers[args[0]] != nil, "use NAME, after connect -as NAME")
	w.current = w.servers[args[0]]
	return nil
}

func (w *world) closePipe(args []string) error {
	pipes := map[string]*os.File{"stdin": w.server().Stdin, "stdout": w.server().Stdout}
	w.usage(len(args) == 1 && pipes[args[0]] != nil, "close stdin|stdout")
	return pipes[args[0]].Close()
}

func (w *world) signal(args []string) error {
	signals := map[string]os.Signal{"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "KILL": syscall.SIGKILL}
	w.usage(len(args) == 1 && signals[args[0]] != nil, "signal TERM|INT|KILL")
	return w.server().Process.Signal(signals[args[0]])
}

// exits waits for the server to end by itself, and reads its last frames.
func (w *world) exits(args []string) error {
	w.usage(len(args) == 1, "exits CODE")
	code, err := w.server().Wait()
	w.Check(err)
	_, err = w.server().Close()
	w.Check(err)
	if code != w.number(args[0]) {
		w.Fatalf("mcp-serve exited with %d", code)
	}
	return nil
}

func (w *world) disconnect(args []string) error {
	w.usage(len(args) == 0, "disconnect")
	w.Check(w.server().Stdin.Close())
	return w.exits([]string{"0"})
}

// log prints the server's stderr so far.
func (w *world) log(args []string) error {
	w.usage(len(args) == 0, "log")
	w.print(w.server().Stderr.All()...)
	return nil
}

func (w *world) server() *server {
	if w.current == nil {
		w.Fatalf("no server: connect first")
	}
	return w.current
}

func (w *world) client() *host.Client {
	if w.server().client == nil {
		w.Fatalf("this connection is raw: use send and recv")
	}
	return w.current.client
}
