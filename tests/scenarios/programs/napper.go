// Built without symbols.
package main

import "time"

func main() {
	time.Sleep(50 * time.Millisecond)
}
