// Goroutines in known places. It tells "ready", and ends with its input. It answers each line with the mean number
// that waited for the mutex, the rounds of computing a second, and the share of the time that those would have taken
// undisturbed, since the line before.
//
//	goroutines rest        parks some in every way, and writes its own dump of them to dump.txt
//	goroutines mutex       makes eight queue for a mutex
//	goroutines crowd N     keeps N idle beside one that computes
package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

func take[T any](jobs chan T) T { return <-jobs }

func worker(jobs chan int) { take(jobs) }

func sender(out chan int) { out <- 1 }

func chooser(in, out chan int) {
	select {
	case <-in:
	case out <- 1:
	}
}

func deep(n int, jobs chan int) {
	if n > 0 {
		deep(n-1, jobs)
	}
	<-jobs
}

func reader(lock *sync.RWMutex) { lock.RLock() }

func locker(lock *sync.Mutex) { lock.Lock() }

func joiner(group *sync.WaitGroup) { group.Wait() }

func acceptor(listener net.Listener) { listener.Accept() }

func sleeper() { time.Sleep(time.Hour) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func rest() {
	var mutex sync.Mutex
	var shared sync.RWMutex
	var group sync.WaitGroup
	jobs, out := make(chan int), make(chan int)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	mutex.Lock()
	shared.Lock()
	group.Add(1)
	for i := 0; i < 100; i++ {
		go worker(jobs)
	}
	for i := 0; i < 3; i++ {
		go sender(out)
		go chooser(jobs, out)
		go locker(&mutex)
		go reader(&shared)
	}
	go deep(20, jobs)
	go joiner(&group)
	go acceptor(listener)
	go sleeper()
	time.Sleep(200 * time.Millisecond)
	dump := make([]byte, 1<<20)
	check(os.WriteFile("dump.txt", dump[:runtime.Stack(dump, true)], 0o644))
}

var waitedNs int64

func load() { time.Sleep(2 * time.Millisecond) }

func refresh(lock *sync.Mutex) {
	for {
		began := time.Now()
		lock.Lock()
		atomic.AddInt64(&waitedNs, int64(time.Since(began)))
		load()
		lock.Unlock()
		time.Sleep(8 * time.Millisecond)
	}
}

var rounds, sum, undisturbedNs int64

// A round takes some microseconds, so most see no interrupt, and their median is the machine's speed just then.
func compute() {
	times := make([]int, 101)
	for began, lastNs := time.Now(), 0; ; {
		for round := range times {
			for i := int64(0); i < 2e4; i++ {
				sum = sum*31 + i
			}
			nowNs := int(time.Since(began))
			times[round], lastNs = nowNs-lastNs, nowNs
		}
		sort.Ints(times)
		atomic.AddInt64(&undisturbedNs, int64(times[len(times)/2]*len(times)))
		atomic.AddInt64(&rounds, int64(len(times)))
	}
}

func main() {
	switch os.Args[1] {
	case "rest":
		rest()
	case "mutex":
		var lock sync.Mutex
		for i := 0; i < 8; i++ {
			go refresh(&lock)
		}
	case "crowd":
		n, err := strconv.Atoi(os.Args[2])
		check(err)
		for i := 0; i < n; i++ {
			go worker(make(chan int))
		}
		runtime.GC()
		go compute()
	}
	fmt.Println("ready 1")
	for began, lines := time.Now(), bufio.NewScanner(os.Stdin); lines.Scan(); began = time.Now() {
		elapsed := time.Since(began)
		fmt.Println(float64(atomic.SwapInt64(&waitedNs, 0))/float64(elapsed), float64(atomic.SwapInt64(&rounds, 0))/elapsed.Seconds(),
			float64(atomic.SwapInt64(&undisturbedNs, 0))/float64(elapsed))
	}
}
