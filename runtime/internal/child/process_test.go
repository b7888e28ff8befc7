package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"openprogram.internal/runtime/internal/child/childtest"
)

// TestMain lets the test binary play the parts that a shell cannot.
func TestMain(m *testing.M) {
	switch os.Getenv("CHILD_TEST_ROLE") {
	case "server": // starts a child and waits to be killed
		p, err := Start(shell(`exec 3>"$0"; echo up >&3; exec sleep 60`, os.Args[1]))
		if err != nil {
			panic(err)
		}
		<-p.Done()
	case "deserter": // leaves behind, outside its group, a holder of its stdout
		stray := exec.Command("cat")
		stray.Stdin, stray.Stdout, stray.SysProcAttr = os.Stdin, os.Stdout, &syscall.SysProcAttr{Setsid: true}
		if err := stray.Start(); err != nil {
			panic(err)
		}
		fmt.Print("last words")
	default:
		goleak.VerifyTestMain(m)
	}
}

func shell(script string, args ...string) Program {
	return Program{Argv: append([]string{"sh", "-c", script}, args...), Env: []string{"PATH=" + defaultPath}}
}

func role(name string) []string {
	return []string{"PATH=" + defaultPath, "CHILD_TEST_ROLE=" + name, "GORACE=atexit_sleep_ms=0"}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T, prog Program) *Process {
	t.Helper()
	p, err := Start(prog)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Kill(); p.Close() })
	return p
}

func TestGroupEndsWithItsLeader(t *testing.T) {
	for name, tt := range map[string]struct {
		then string
		end  func(*Process)
		want string
	}{
		"exit":             {"exit 3", func(*Process) {}, "exit status 3"},
		"kill":             {"wait", (*Process).Kill, "signal: killed"},
		"stop at EOF":      {"cat", func(p *Process) { p.Stop(time.Minute) }, "exit status 0"},
		"stop by SIGTERM":  {"exec sleep 60", func(p *Process) { p.Stop(200 * time.Millisecond) }, "signal: terminated"},
		"stop if stubborn": {"wait", func(p *Process) { p.Stop(time.Millisecond) }, "signal: killed"},
	} {
		t.Run(name, func(t *testing.T) {
			life := childtest.NewLifeline(t)
			trap := ""
			if tt.then == "wait" {
				trap = `trap "" TERM; `
			}
			prog := shell(trap+`exec 3>"$0"; sleep 60 & echo up >&3; `+tt.then, life.Path)
			prog.Input = true
			p := start(t, prog)
			life.Next()
			tt.end(p)
			life.End()
			<-p.Done()
			if _, how := p.Exit(); how.Error() != tt.want {
				t.Errorf("ended with %q, want %q", how, tt.want)
			}
		})
	}
}

func TestOutputEndsThoughAStrayHoldsThePipe(t *testing.T) {
	p := start(t, Program{Argv: []string{must(os.Executable())}, Env: role("deserter"), Input: true})
	<-p.Done()
	if got := string(must(io.ReadAll(p.Stdout))); got != "last words" {
		t.Errorf("stdout = %q", got)
	}
}

func TestChildDiesWithAKilledServer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	life := childtest.NewLifeline(t)
	server := start(t, Program{Argv: []string{must(os.Executable()), life.Path}, Env: role("server")})
	life.Next()
	server.Kill() // its child is in another group
	life.End()
}

func TestChildOutlivesTheThreadThatAskedForIt(t *testing.T) {
	started := make(chan *Process)
	for range 4 { // one of them may get the main thread, which never ends
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends here
			prog := shell("sleep 0.1; echo alive")
			started <- must(Start(prog))
		}()
		p := <-started
		if line, _ := bufio.NewReader(p.Stdout).ReadString('\n'); line != "alive\n" {
			t.Errorf("stdout = %q", line)
		}
		p.Kill()
		p.Close()
	}
}

func TestWhereItRuns(t *testing.T) {
	home := must(filepath.EvalSymlinks(t.TempDir()))
	bin := filepath.Join(home, "my bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(must(exec.LookPath("pwd")), filepath.Join(bin, "pwd")); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ name, program, dir, home, path, want, wantErr string }{
		{name: "home by default", program: "pwd", home: home, path: bin, want: home},
		{name: "root with no home", program: "pwd", path: bin, want: "/"},
		{name: "root with a missing home", program: "pwd", home: home + "/gone", path: bin, want: "/"},
		{name: "relative directory", program: "pwd", dir: "my bin", home: home, path: bin, want: bin},
		{name: "relative program", program: "./pwd", dir: bin, want: bin},
		{name: "missing directory", program: "pwd", dir: home + "/gone", path: bin, wantErr: "no directory"},
		{name: "only the child's PATH counts", program: "sh", path: bin, wantErr: "not on the PATH"},
		{name: "relative PATH entry", program: "pwd", dir: bin, path: ".:", wantErr: "not on the PATH"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			prog := Program{Argv: []string{tt.program}, Dir: tt.dir, Env: []string{"HOME=" + tt.home, "PATH=" + tt.path}}
			if tt.wantErr != "" {
				if _, err := Start(prog); err == nil || !strings.Contains(err.Error(), tt.wantErr) {
					t.Errorf("error = %v, want %q", err, tt.wantErr)
				}
			} else if got := string(must(io.ReadAll(start(t, prog).Stdout))); got != tt.want+"\n" {
				t.Errorf("ran in %q, want %q", got, tt.want)
			}
		})
	}
}

func TestNoDescriptorIsLeft(t *testing.T) {
	notAProgram := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(notAProgram, []byte("text"), 0o700); err != nil {
		t.Fatal(err)
	}
	round := func() {
		prog := shell("cat")
		prog.Input = true
		p := must(Start(prog))
		p.Stop(time.Minute)
		p.Close()
		if _, err := Start(Program{Argv: []string{notAProgram}, Input: true}); err == nil {
			t.Fatal("started a text file")
		}
	}
	round()
	before := childtest.OpenFiles(t)
	for range 10 {
		round()
	}
	if after := childtest.OpenFiles(t); after > before {
		t.Errorf("open files went from %d to %d", before, after)
	}
}
