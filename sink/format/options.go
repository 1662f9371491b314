package format

import (
	"errors"
	"strings"

	"millrace/conf"
)

// The serializers by their class names. Flume gives the last no short one.
var serializers = map[string]string{
	"org.apache.flume.serialization.BodyTextEventSerializer$Builder":          "text",
	"org.apache.flume.serialization.HeaderAndBodyTextEventSerializer$Builder": "header_and_text",
	"org.apache.flume.serialization.FlumeEventAvroEventSerializer$Builder":    "avro_event",
	"org.apache.flume.sink.hdfs.AvroEventSerializer$Builder":                  "avro",
}

func findSerializer(name string) (string, error) {
	for class, short := range serializers {
		if name == class || strings.EqualFold(name, short) {
			return short, nil
		}
	}
	return "", errors.New("expected text, header_and_text, avro_event or avro, or Flume's class for one; millrace cannot run a Java class of your own")
}

// ConfigureSerializer declares the key that chooses a serializer, and those below it.
func ConfigureSerializer(o *conf.Options, key string, home Home) Format {
	name := conf.Typed(o, conf.Option{Key: key, Type: "text, header_and_text, avro_event, avro", Default: "text",
		Meaning: "How an event is written: its body; its headers and body; both in an Avro record; or its body, which is Avro already. Flume's class names work too."}, findSerializer)
	newline := o.Bool(key+".appendNewline", true, "For the text serializers: ends each event with a newline.")
	codecName := o.String(key+".compressionCodec", AvroCodecs[0], "For the Avro serializers: one of "+strings.Join(AvroCodecs, ", ")+".")
	codec, err := conf.OneOf(codecName, AvroCodecs...)
	if err != nil {
		codec = AvroCodecs[0]
		o.Warnf(key+".compressionCodec", "%v; as in Flume, the files will not be compressed", err)
	}
	schemaURL := conf.Typed(o, conf.Option{Key: key + ".schemaURL", Type: "URL", Secret: true,
		Meaning: "For `avro`: where the schema is, for events without the header `" + urlHeader + "` or `" + literalHeader + "`."}, func(text string) (string, error) {
		_, err := parseSchemaURL(text)
		return text, err
	})
	o.Ignored("An Avro block ends at 512 KiB, and at each checkpoint.", key+".syncIntervalBytes")

	unused := func(keys ...string) {
		for _, below := range keys {
			o.Unused("The serializer "+name+" does not use it.", key+"."+below)
		}
	}
	switch name {
	case "avro":
		unused("appendNewline")
		return AvroBodies(codec, &Schemas{DefaultURL: schemaURL, Home: home})
	case "avro_event":
		unused("appendNewline", "schemaURL")
		return AvroEvents(codec)
	}
	if unused("compressionCodec", "schemaURL"); name == "header_and_text" {
		return HeaderAndText(newline)
	}
	return Text(newline)
}
