// Command deviceplugin advertises four simulated GPUs to a kubelet. The device plugin API is gRPC; the few
// messages needed are encoded directly, without a gRPC library.
package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	folder   = "/var/lib/kubelet/device-plugins/"
	endpoint = "gpu.sock"
	resource = "nvidia.com/gpu"
	devices  = 4
)

func main() {
	for ; ; time.Sleep(time.Second) {
		log.Println(serve())
	}
}

// serve returns when the kubelet restarts, which it detects because the kubelet removes every plugin's socket.
func serve() error {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	_ = os.Remove(folder + endpoint) // It is there only after a crash.
	listener, err := net.Listen("unix", folder+endpoint)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(answer), Protocols: &protocols}
	go func() { _ = server.Serve(listener) }()
	defer func() { _ = server.Close() }()
	for err = register(&protocols); err == nil; time.Sleep(time.Second) {
		_, err = os.Stat(folder + endpoint)
	}
	return err
}

func register(protocols *http.Protocols) error {
	dial := func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", folder+"kubelet.sock")
	}
	client := http.Client{Transport: &http.Transport{Protocols: protocols, DialContext: dial}, Timeout: 30 * time.Second}
	defer client.CloseIdleConnections()
	request := frame(field(1, "v1beta1") + field(2, endpoint) + field(3, resource))
	response, err := client.Post("http://kubelet/v1beta1.Registration/Register", "application/grpc", bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if _, err := io.ReadAll(response.Body); err != nil {
		return err
	}
	if response.Trailer.Get("Grpc-Status") != "0" {
		return fmt.Errorf("the kubelet refused: %v %v", response.Header, response.Trailer)
	}
	return nil
}

func answer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/grpc")
	w.Header().Set("Trailer", "Grpc-Status")
	defer w.Header().Set("Grpc-Status", "0")
	switch r.URL.Path {
	case "/v1beta1.DevicePlugin/ListAndWatch":
		var list string
		for i := range devices {
			list += field(1, field(1, fmt.Sprint("gpu-", i))+field(2, "Healthy"))
		}
		_, _ = w.Write(frame(list))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "/v1beta1.DevicePlugin/Allocate":
		// A kubelet allocates for one container at a time, so the reply has one empty container response.
		_, _ = w.Write(frame(field(1, "")))
	default:
		_, _ = w.Write(frame(""))
	}
}

// field encodes a string, or a nested message.
func field(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func frame(message string) []byte {
	const uncompressed = 0
	return append(binary.BigEndian.AppendUint32([]byte{uncompressed}, uint32(len(message))), message...)
}
