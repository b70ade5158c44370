// Its changes are described in services.ini.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

type item struct {
	ID    int
	Name  string
	Price int
}

var served int64

func main() {
	change := os.Getenv("CHANGE")
	extra, _ := time.ParseDuration(os.Getenv("AMOUNT") + "us")
	var items []item
	for id := 0; id < 20; id++ {
		items = append(items, item{id, fmt.Sprint("item ", id), 3 * id})
	}
	http.HandleFunc("/", func(reply http.ResponseWriter, request *http.Request) {
		for start := time.Now(); change == "cpu" && time.Since(start) < extra; {
		}
		if change == "pause" && atomic.AddInt64(&served, 1)%500 == 0 {
			time.Sleep(30 * time.Millisecond)
		}
		json.NewEncoder(reply).Encode(items)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
