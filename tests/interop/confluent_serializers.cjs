// Confluent's JavaScript serializers, driven as test_serializers.py describes.
// Arguments: the folder that has node_modules, and the registry's URL.
const { createRequire } = require("node:module");
const { createInterface } = require("node:readline");

const [folder, url] = process.argv.slice(2);
const load = createRequire(`${folder}/`);
const confluent = load("@confluentinc/schemaregistry");
const protobuf = load("@bufbuild/protobuf");
const { FileDescriptorSetSchema } = load("@bufbuild/protobuf/wkt");

const SIDES = {
  AVRO: [confluent.AvroSerializer, confluent.AvroDeserializer],
  JSON: [confluent.JsonSerializer, confluent.JsonDeserializer],
  PROTOBUF: [confluent.ProtobufSerializer, confluent.ProtobufDeserializer],
};

// Each side has a client of its own, so that nothing comes from the other's cache.
const newClient = () => new confluent.SchemaRegistryClient({ baseURLs: [url] });

async function write(request) {
  const client = newClient();
  const config = { validate: true };
  if (request.headers) config.schemaIdSerializer = confluent.HeaderSchemaIdSerializer;
  let value = request.value;
  if (request.format === "PROTOBUF") {
    const files = protobuf.fromBinary(FileDescriptorSetSchema, Buffer.from(request.descriptors, "base64"));
    const order = protobuf.createFileRegistry(files).getMessage("shop.Order");
    Object.assign(config, { registry: protobuf.createMutableRegistry(order), autoRegisterSchemas: request.register });
    value = protobuf.fromJson(order, value);
  } else {
    // A schema that this client derives from a value has no names and no optional fields, so users give their own.
    const schema = { schemaType: request.format, schema: request.schema };
    const subject = `${request.topic}-value`;
    config.useSchemaId = await (request.register ? client.register(subject, schema) : client.getId(subject, schema));
  }
  const headers = {};
  const serializer = new SIDES[request.format][0](client, confluent.SerdeType.VALUE, config);
  return [await serializer.serialize(request.topic, value, headers), headers];
}

async function roundTrip(request) {
  let payload, headers;
  try {
    [payload, headers] = await write(request);
  } catch (error) {
    return { error: error.message };
  }
  const deserializer = new SIDES[request.format][1](newClient(), confluent.SerdeType.VALUE, { validate: true });
  let read = await deserializer.deserialize(request.topic, payload, headers);
  // The descriptor is the one that the registry gave.
  if (request.format === "PROTOBUF") read = protobuf.toJson(deserializer.fileRegistry.getMessage(read.$typeName), read);
  const encoded = Object.entries(headers).map(([name, value]) => [name, value.toString("base64")]);
  return { payload: payload.toString("base64"), headers: Object.fromEntries(encoded), read };
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await roundTrip(JSON.parse(line))));
  }
})();
