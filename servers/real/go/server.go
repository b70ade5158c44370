package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"path"
	"strconv"
	"time"
)

const body = "Hello from c10k. Every server answers with these same 64 bytes.\n"

func main() {
	http.HandleFunc("/", func(reply http.ResponseWriter, request *http.Request) {
		io.WriteString(reply, body)
	})
	http.HandleFunc("/wait/", func(reply http.ResponseWriter, request *http.Request) {
		ms, _ := strconv.Atoi(path.Base(request.URL.Path))
		time.Sleep(time.Duration(ms) * time.Millisecond)
		io.WriteString(reply, body)
	})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
