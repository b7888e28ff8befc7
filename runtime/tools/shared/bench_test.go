package shared_test

import (
	"go/build"
	"path/filepath"
	"syscall"
	"testing"
)

func BenchmarkGoSource(b *testing.B) {
	const alternatives = "SetReadBuffer|SetWriteBuffer|SetNoDelay|SetLinger|LookupCNAME|LookupSRV|LookupTXT|LookupNetIP|" +
		"ParseCIDR|ListenMulticastUDP|DialUnix|FileListener|InterfaceAddrs|MaxBytesReader|StripPrefix|TimeoutHandler|" +
		"ProxyFromEnvironment|CanonicalHeaderKey|DetectContentType|ServeContent|NotFoundHandler|RedirectHandler|" +
		"ParseHTTPVersion|NewFileTransport"
	share := "go=" + filepath.Join(build.Default.GOROOT, "src")
	for _, bench := range []struct {
		name, tool string
		args       args
	}{
		{"literal", "grep", args{Pattern: "ErrDeadlineExceeded"}},
		{"common letters", "grep", args{Pattern: "reassertion"}},
		{"ignore case", "grep", args{Pattern: "errdeadlineexceeded", IgnoreCase: true}},
		{"24 alternatives", "grep", args{Pattern: alternatives}},
		{"24 alternatives ignoring case", "grep", args{Pattern: alternatives, IgnoreCase: true}},
		{"Cyrillic ignoring case", "grep", args{Pattern: "Брат", IgnoreCase: true}},
		{"expression", "grep", args{Pattern: `func \w+Deadline\(`}},
		{"early stop", "grep", args{Pattern: "func"}},
		{"outline", "list", args{}},
	} {
		b.Run(bench.name, func(b *testing.B) {
			bench.args.Path = "go"
			measure(b, newWorld(b, nil, share), bench.tool, bench.args)
		})
	}
}

// measure times the tool without the gate. It reports processor time too,
// which a busy machine disturbs less.
func measure(b *testing.B, w *world, name string, a args) {
	b.ReportAllocs()
	run := w.judged(name, a)
	processorTime := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := processorTime()
	for b.Loop() {
		_, err := run(b.Context())
		must(b, err)
	}
	b.ReportMetric(float64(processorTime()-start)/float64(b.N), "cpu-ns/op")
}
