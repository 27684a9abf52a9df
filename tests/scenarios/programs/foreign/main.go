// Threads that leave their goroutine's stack. It tells "ready", and ends with its input.
//
//	foreign-calls waits    sleeps in C: called from Go, called from a callback, and after a callback
//	foreign-calls works    computes in C, in a callback, in the vDSO, and in the runtime on the system stack
package main

// void c_nap (void);
// void c_call_back (int action);
// void c_call_back_then_nap (void);
// void c_spin (void);
import "C"

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"time"
)

const (
	nothing = iota
	nap
	compute
)

var sum int

//export callBack
func callBack(action C.int) {
	switch action {
	case nap:
		C.c_nap()
	case compute:
		for i := 0; i < 1e6; i++ {
			sum = sum*31 + i
		}
	}
}

//go:noinline
func below(depth int, task func()) {
	if depth > 1 {
		below(depth-1, task)
	} else {
		task()
	}
}

func repeat(task func()) {
	for {
		below(3, task)
	}
}

func napInC() { C.c_nap() }

func napInCallback() { C.c_call_back(nap) }

func napAfterCallback() { C.c_call_back_then_nap() }

func spinInC() { C.c_spin() }

func spinInCallback() { C.c_call_back(compute) }

func readClock() {
	for began := time.Now(); time.Since(began) < time.Millisecond; {
	}
}

// The runtime walks a stack on the system stack.
func dumpStack() {
	var text [4096]byte
	for i := 0; i < 200; i++ {
		runtime.Stack(text[:], false)
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + 1
}

// Each new goroutine has its stack copied to a larger one, again and again.
func growStacks() {
	done := make(chan int)
	for i := 0; i < 300; i++ {
		go func() { done <- descend(150) }()
		<-done
	}
}

func work() {
	spinInC()
	spinInCallback()
	readClock()
	dumpStack()
	growStacks()
}

func main() {
	if os.Args[1] == "waits" {
		go repeat(napInC)
		go repeat(napInCallback)
		go repeat(napAfterCallback)
	} else {
		go repeat(work)
	}
	time.Sleep(20 * time.Millisecond)
	fmt.Println("ready 1")
	io.Copy(io.Discard, os.Stdin)
}
