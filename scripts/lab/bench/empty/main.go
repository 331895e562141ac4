// Command empty does nothing. What it costs is the floor under any Go program.
package main

func main() {}
