// Confluent's Go serializers, driven as test_serializers.py describes. The argument is the registry's URL.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"reflect"

	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/avrov2"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/jsonschema"
	"github.com/confluentinc/confluent-kafka-go/v2/schemaregistry/serde/protobuf"
	"github.com/jhump/protoreflect/desc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

type request struct {
	Format, Topic, Revision, Schema string
	Descriptors                     []byte
	Value                           json.RawMessage
	Register, Headers               bool
}

type Customer struct {
	Name string `json:"name" avro:"name"`
}

type avroOrder struct {
	ID       any      `json:"id" avro:"id"`
	Customer Customer `json:"customer" avro:"customer"`
	Note     *string  `json:"note,omitempty" avro:"note"`
}

// A JSON Schema is always derived from a type, so each revision is one. They are local, to share one name.
func newOrder(revision string) any {
	switch revision {
	case "wider":
		type Order struct {
			ID       string   `json:"id"`
			Customer Customer `json:"customer"`
			Note     *string  `json:"note,omitempty"`
		}
		return &Order{}
	case "broken":
		type Order struct {
			ID       bool     `json:"id"`
			Customer Customer `json:"customer"`
		}
		return &Order{}
	}
	type Order struct {
		ID       string   `json:"id"`
		Customer Customer `json:"customer"`
	}
	return &Order{}
}

// Without GetMessageDescriptor, the serializer would remember the first descriptor of each name.
type message struct{ *dynamicpb.Message }

func (m message) GetMessageDescriptor() *desc.MessageDescriptor {
	return must(desc.WrapMessage(m.Descriptor()))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func roundTrip(url string, r request) map[string]any {
	// Each side has a client of its own, so that nothing comes from the other's cache.
	writing := must(schemaregistry.NewClient(schemaregistry.NewConfig(url)))
	reading := must(schemaregistry.NewClient(schemaregistry.NewConfig(url)))
	var writer serde.Serializer
	var reader serde.Deserializer
	var base *serde.BaseSerializer
	var sent, received any
	switch r.Format {
	case "AVRO":
		serializer := must(avrov2.NewSerializer(writing, serde.ValueSerde, avrov2.NewSerializerConfig()))
		writer, base = serializer, &serializer.BaseSerializer
		reader = must(avrov2.NewDeserializer(reading, serde.ValueSerde, avrov2.NewDeserializerConfig()))
	case "JSON":
		writes, reads := jsonschema.NewSerializerConfig(), jsonschema.NewDeserializerConfig()
		writes.EnableValidation, reads.EnableValidation = true, true
		serializer := must(jsonschema.NewSerializer(writing, serde.ValueSerde, writes))
		writer, base = serializer, &serializer.BaseSerializer
		reader = must(jsonschema.NewDeserializer(reading, serde.ValueSerde, reads))
	case "PROTOBUF":
		serializer := must(protobuf.NewSerializer(writing, serde.ValueSerde, protobuf.NewSerializerConfig()))
		writer, base = serializer, &serializer.BaseSerializer
		reader = must(protobuf.NewDeserializer(reading, serde.ValueSerde, protobuf.NewDeserializerConfig()))
	}
	if r.Format == "PROTOBUF" {
		var files descriptorpb.FileDescriptorSet
		check(proto.Unmarshal(r.Descriptors, &files))
		order := must(must(protodesc.NewFiles(&files)).FindDescriptorByName("shop.Order")).(protoreflect.MessageDescriptor)
		value := message{dynamicpb.NewMessage(order)}
		check(protojson.Unmarshal(r.Value, value))
		sent, received = value, dynamicpb.NewMessage(order)
	} else {
		sent = newOrder(r.Revision)
		if r.Format == "AVRO" {
			sent = &avroOrder{}
		}
		check(json.Unmarshal(r.Value, sent))
		received = reflect.New(reflect.TypeOf(sent).Elem()).Interface()
	}
	base.Conf.AutoRegisterSchemas = r.Register
	if r.Format == "AVRO" {
		// The serializer drops defaults from a schema that it registers, so users who need them register their own.
		find := writing.GetID
		if r.Register {
			find = writing.Register
		}
		id, err := find(r.Topic+"-value", schemaregistry.SchemaInfo{Schema: r.Schema}, false)
		if err != nil {
			return map[string]any{"error": err.Error()}
		}
		base.Conf.AutoRegisterSchemas, base.Conf.UseSchemaID = false, id
	}
	if r.Headers {
		base.SchemaIDSerializer = serde.HeaderSchemaIDSerializer
	}

	headers, payload, err := writer.SerializeWithHeaders(r.Topic, sent)
	if err != nil {
		return map[string]any{"error": err.Error()}
	}
	check(reader.DeserializeWithHeadersInto(r.Topic, headers, payload, received))
	if value, ok := received.(proto.Message); ok {
		received = json.RawMessage(must(protojson.Marshal(value)))
	}
	byName := map[string][]byte{}
	for _, header := range headers {
		byName[header.Key] = header.Value
	}
	return map[string]any{"payload": payload, "headers": byName, "read": received}
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		err := input.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		check(output.Encode(roundTrip(os.Args[1], r)))
	}
}
