package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
)

// hardware describes the machine, the disk under dir and the peers.
func hardware(dir string) string {
	cpu := cmp.Or(procField("/proc/cpuinfo", "model name"), firstLine("sysctl", "-n", "machdep.cpu.brand_string"), "unknown CPU")
	memory, _ := strconv.ParseFloat(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB"), 64)
	if memory *= 1024; memory == 0 {
		memory, _ = strconv.ParseFloat(firstLine("sysctl", "-n", "hw.memsize"), 64)
	}
	facts := []string{
		fmt.Sprintf("%s, %d cores, %.0f GiB", cpu, runtime.NumCPU(), memory/(1<<30)),
		firstLine("uname", "-srm"),
	}
	if disk := firstLine("findmnt", "--noheadings", "--output", "FSTYPE", "--target", dir); disk != "" {
		facts = append(facts, "state on "+disk)
	}
	facts = append(facts, runtime.Version())
	if node := firstLine("node", "--version"); node != "" {
		facts = append(facts, "Node "+node+" with npm peers "+peerVersion)
	}
	return strings.Join(facts, "; ") + "."
}

// rss is the resident memory of a process.
func (t *trial) rss(pid int) mebibytes {
	kib := strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", pid), "VmRSS"), " kB")
	if kib == "" {
		kib = firstLine("ps", "-o", "rss=", "-p", strconv.Itoa(pid))
	}
	n, err := strconv.Atoi(kib)
	if err != nil || n == 0 {
		t.Fatalf("neither /proc nor ps gives the memory of process %d", pid)
	}
	return mebibytes(n) / 1024
}

// procField returns the value of a "name: value" line, or "".
func procField(file, name string) string {
	data, _ := os.ReadFile(file)
	for text := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(text, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// firstLine returns what a program prints first, or "".
func firstLine(program string, args ...string) string {
	out, _ := exec.Command(program, args...).Output()
	first, _, _ := strings.Cut(string(out), "\n")
	return strings.TrimSpace(first)
}
