package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func newPrinter() *report.Printer {
	return report.New(os.Stdout, isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == "")
}

// addOutputFlag returns a function that reports whether JSON was asked for.
func addOutputFlag(command *cobra.Command) func() bool {
	format := addChoice(command, "output", "o", "the format", "text", "text", "json")
	return func() bool { return format.value == "json" }
}

// printYAML prints all the objects, or none.
func printYAML(objects ...map[string]any) error {
	text, err := manifest.Marshal(objects...)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// rewrite prints each document as edit returns it, or nothing if one fails.
func rewrite(documents []manifest.Document, edit func(map[string]any) (map[string]any, error)) error {
	objects, err := manifest.Objects(documents)
	if err != nil {
		return err
	}
	for i := range objects {
		objects[i], err = edit(objects[i])
		if err != nil {
			return fmt.Errorf("%s: %w", documents[i].Place, err)
		}
	}
	text, err := manifest.Rewrite(documents, objects)
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// A progress line appears on a terminal once a job has taken a while.
type progress struct {
	label   string
	enabled bool

	mu    sync.Mutex
	next  time.Time
	shown bool
}

func newProgress(label string) *progress {
	return &progress{
		label:   printable.Text(label),
		enabled: isTerminal(os.Stderr),
		next:    time.Now().Add(time.Second / 2),
	}
}

// tick shows the time that has passed, from two seconds on, until it is stopped.
func (p *progress) tick() (stop func()) {
	start := time.Now()
	p.next = start.Add(2 * time.Second)
	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() {
		showTime := func(context.Context) { p.show(time.Since(start).Round(time.Second).String()) }
		wait.UntilWithContext(ctx, showTime, time.Second/4)
	})
	return sync.OnceFunc(func() {
		cancel()
		ticking.Wait()
		p.clear()
	})
}

func (p *progress) show(count string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.enabled && time.Now().After(p.next) {
		p.next = time.Now().Add(time.Second / 10)
		p.shown = true
		fmt.Fprintf(os.Stderr, "\r%s: %s\x1b[K", p.label, count)
	}
}

func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		p.shown = false
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}

// warn prints a warning, unless it is empty.
func warn(warning string) {
	if warning != "" {
		fmt.Fprintln(os.Stderr, "warning:", printable.Lines(warning, "warning: "))
	}
}
