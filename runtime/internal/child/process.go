// Package child runs an external program. The program inherits only what it is
// explicitly given, and its whole process group is killed when it ends.
package child

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// killWait bounds the wait for a process that SIGKILL does not end, such as
// one stuck on a dead mount or one that has become another user's.
const killWait = 500 * time.Millisecond

// A Program is what to run.
type Program struct {
	Argv []string
	// Env comes from [Environment]. Its PATH finds the program.
	Env []string
	// Dir, if relative or empty, is taken from Env's HOME.
	Dir string
	// Input asks for [Process.Stdin]. Without it the program reads nothing.
	Input bool
}

// A Process is a running program, the leader of its own process group. When
// it exits, the rest of the group is killed. The caller must call
// [Process.Close].
type Process struct {
	Stdin io.WriteCloser
	// Stdout and Stderr reach EOF once the process has ended and its output is
	// read, even if a descendant that left the group still holds them open.
	Stdout, Stderr io.Reader

	cmd   *exec.Cmd
	pipes pipes
	done  chan struct{}

	mu     sync.Mutex
	exited bool // once set, the pid may belong to another process
}

// Locate returns the file that [Start] would run, and where.
func (prog Program) Locate() (path, dir string, err error) {
	dir, err = workingDir(prog.Dir, prog.Env)
	if err != nil {
		return "", "", err
	}
	path, err = locate(prog.Argv[0], dir, prog.Env)
	return path, dir, err
}

// Start runs the program.
func Start(prog Program) (*Process, error) {
	path, dir, err := prog.Locate()
	if err != nil {
		return nil, err
	}
	p := &Process{
		// A nil Env would give the child the server's whole environment.
		cmd:  &exec.Cmd{Path: path, Args: prog.Argv, Dir: dir, Env: append([]string{}, prog.Env...), SysProcAttr: attributes()},
		done: make(chan struct{}),
	}
	defer p.pipes.closeTheirs()
	if err = p.pipes.attach(p.cmd, prog.Input); err == nil {
		started := make(chan error)
		go p.run(started)
		err = <-started
	}
	if err != nil {
		p.pipes.closeOurs()
		return nil, err
	}
	p.Stdin, p.Stdout, p.Stderr = p.pipes.stdin, newOutput(p.pipes.stdout), newOutput(p.pipes.stderr)
	return p, nil
}

// run starts the process, reports the outcome on started, and cleans up once
// the process has exited.
func (p *Process) run(started chan<- error) {
	// Linux sends the parent-death signal when the thread that forked ends,
	// so that thread is kept for as long as the child lives.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}

	// Until the leader is reaped its pid cannot be reused, so this is the
	// last moment at which the group can safely be signalled.
	awaitExit(p.cmd.Process.Pid)
	p.mu.Lock()
	signalGroup(p.cmd.Process.Pid, syscall.SIGKILL)
	p.exited = true
	p.mu.Unlock()

	_ = p.cmd.Wait() // the outcome is in ProcessState
	close(p.done)
	p.pipes.stopWaiting()
}

// Done is closed once the process has ended and its group has been killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit returns the exit code, and the way the process ended in words. The
// code is -1 unless it exited by itself.
func (p *Process) Exit() (code int, how error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), errors.New(p.cmd.ProcessState.String())
	default:
		return -1, errors.New("still running")
	}
}

// Stop ends the process in three steps: it closes the input, sends SIGTERM, and
// kills. It waits up to grace after each of the first two.
func (p *Process) Stop(grace time.Duration) {
	_ = p.pipes.stdin.Close() // it may be closed already, or absent
	if !p.endsWithin(grace) {
		p.signal(syscall.SIGTERM)
		p.endsWithin(grace)
	}
	p.Kill()
}

// Kill ends the whole group at once. Its output can still be read.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	if !p.endsWithin(killWait) {
		p.pipes.stopWaiting()
	}
}

// Close releases the pipes of a process that has ended or been killed.
func (p *Process) Close() { p.pipes.closeOurs() }

func (p *Process) signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.exited {
		signalGroup(p.cmd.Process.Pid, sig)
	}
}

func (p *Process) endsWithin(d time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(d):
		return false
	}
}

// pipes are a child's standard streams. They are made here because
// [exec.Cmd.Wait] either closes its own with output unread, or waits for every
// descendant that still holds them.
type pipes struct {
	stdin, stdout, stderr *os.File   // our ends; stdin may be nil
	theirs                []*os.File // the child's ends
}

func (p *pipes) attach(cmd *exec.Cmd, input bool) (err error) {
	if p.stdout, cmd.Stdout, err = p.fromChild(); err != nil {
		return err
	}
	if p.stderr, cmd.Stderr, err = p.fromChild(); err != nil || !input {
		return err
	}
	r, w, err := os.Pipe()
	cmd.Stdin, p.stdin = r, w
	p.theirs = append(p.theirs, r)
	return err
}

func (p *pipes) fromChild() (ours, theirs *os.File, err error) {
	ours, theirs, err = os.Pipe()
	p.theirs = append(p.theirs, theirs)
	return ours, theirs, err
}

// stopWaiting makes each [output] end as soon as its pipe is empty.
func (p *pipes) stopWaiting() {
	// These fail only on a closed pipe, on which nobody waits.
	_ = p.stdout.SetReadDeadline(time.Now())
	_ = p.stderr.SetReadDeadline(time.Now())
}

func (p *pipes) closeOurs()   { closeAll(p.stdin, p.stdout, p.stderr) }
func (p *pipes) closeTheirs() { closeAll(p.theirs...) }

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // a pipe has nothing to flush, and a nil file is harmless
	}
}

// maxPipeSize is the most that a process can have left in a pipe. Anything
// beyond it comes from a stray descendant.
const maxPipeSize = 1 << 20

// An output reads a pipe as usual until its deadline, and from then on takes
// only what is already in it.
type output struct {
	pipe *os.File
	left int // how much more may be read after the deadline
}

func newOutput(pipe *os.File) *output { return &output{pipe: pipe, left: maxPipeSize} }

func (o *output) Read(buf []byte) (int, error) {
	n, err := o.pipe.Read(buf)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	n = readNow(o.pipe, buf[:min(len(buf), o.left)])
	if n == 0 {
		return 0, io.EOF
	}
	o.left -= n
	return n, nil
}
