# Registered in this order. A version that is not text is written out as JSON.
# A reference names a subject, and means its latest version at that point. Consumers are declared after the versions.

- subject: shop.Money
  format: AVRO
  versions:
    - type: record
      name: Money
      namespace: shop
      doc: An amount in a currency's smallest unit.
      fields:
        - {name: cents, type: long}
        - {name: currency, type: string, doc: An ISO 4217 code., default: EUR}

- subject: shop.Address
  format: AVRO
  versions:
    - &address
      type: record
      name: Address
      namespace: shop
      fields:
        - &city {name: city, type: string}
        - &country {name: country, type: string, doc: An ISO 3166 code.}
    - <<: *address
      fields: [*city, *country, {name: postcode, type: ["null", string], default: null}]

- subject: orders-key
  format: AVRO
  versions: ['"string"']

- subject: orders-value
  format: AVRO
  level: BACKWARD_TRANSITIVE
  references: {shop.Money: shop.Money, shop.Address: shop.Address}
  metadata:
    properties: {owner: checkout, tier: "1", pager.key: sample-routing-key}
    sensitive: [pager.key]
  versions:
    - &order
      type: record
      name: Order
      namespace: shop
      doc: Sent when an order is placed, and whenever its status changes.
      fields:
        - &id {name: id, type: string}
        - &status {name: status, type: {type: enum, name: Status, symbols: [PLACED, PAID, SHIPPED], default: PLACED}}
        - &total {name: total, type: shop.Money, doc: With tax and shipping.}
        - &lines
          name: lines
          type:
            type: array
            items: {type: record, name: Line, fields: [{name: sku, type: string}, {name: quantity, type: int}]}
        - &ship_to {name: ship_to, type: shop.Address}
        - &placed_at {name: placed_at, type: {type: long, logicalType: timestamp-millis}}
    - <<: *order
      fields: [*id, *status, *total, *lines, *ship_to, *placed_at, &coupon {name: coupon, type: ["null", string], default: null}]
    - <<: *order
      fields:
        - *id
        - name: status
          type: {type: enum, name: Status, symbols: [PLACED, PAID, SHIPPED, CANCELLED], default: PLACED}
        - *total
        - *lines
        - *ship_to
        - *placed_at
        - *coupon
        - {name: channel, type: string, doc: "web, app or store.", default: web}
  consumers:
    billing:
      owner: finance
      schema: {<<: *order, fields: [*id, *total, *coupon]}
    warehouse:
      owner: logistics
      schema: {<<: *order, fields: [*id, *lines, *ship_to]}
    recommendations:
      owner: analytics
      schema: {<<: *order, fields: [*lines, *placed_at]}

- subject: parcels-value
  format: AVRO
  metadata: {properties: {owner: logistics}}
  versions:
    - &parcel
      type: record
      name: Parcel
      namespace: shop
      fields:
        - &parcel_order {name: order_id, type: string}
        - &recipient {name: recipient, type: string, "confluent:tags": [PII]}
        - &carrier {name: carrier, type: string}
    - <<: *parcel
      fields: [*parcel_order, *recipient, *carrier, {name: grams, type: int, default: 0}]
  consumers:
    tracking:
      owner: storefront
      schema: {<<: *parcel, fields: [*parcel_order, *carrier]}
    notifications:
      owner: support
      schema: {<<: *parcel, fields: [*parcel_order, *recipient]}

- subject: refunds-value
  format: AVRO
  level: FULL
  references: {shop.Money: shop.Money}
  metadata: {properties: {owner: payments}}
  versions:
    - type: record
      name: Refund
      namespace: shop
      fields:
        - {name: order_id, type: string}
        - {name: amount, type: shop.Money}
        - {name: reason, type: ["null", string], default: null}

- subject: shop/money.proto
  format: PROTOBUF
  versions:
    - |
      syntax = "proto3";
      package shop;

      message Money {
        int64 cents = 1;
        string currency = 2;
      }

- subject: payments-value
  format: PROTOBUF
  references: {shop/money.proto: shop/money.proto}
  metadata: {properties: {owner: payments, tier: "1"}}
  versions:
    - |
      syntax = "proto3";
      package shop;

      import "shop/money.proto";

      message Payment {
        string order_id = 1;
        Money amount = 2;
        string provider = 3;
      }
    - |
      syntax = "proto3";
      package shop;

      import "google/protobuf/timestamp.proto";
      import "shop/money.proto";

      message Payment {
        reserved 3;
        string order_id = 1;
        Money amount = 2;
        Method method = 4;
        google.protobuf.Timestamp captured_at = 5;

        enum Method {
          METHOD_UNSPECIFIED = 0;
          CARD = 1;
          TRANSFER = 2;
          WALLET = 3;
        }
      }

      message Chargeback {
        string order_id = 1;
        Money amount = 2;
      }

- subject: device.json
  format: JSON
  versions:
    - $schema: &draft http://json-schema.org/draft-07/schema#
      title: Device
      type: object
      properties:
        kind: {enum: [desktop, phone, tablet]}
        language: {type: string, maxLength: 12}
      required: [kind]
      additionalProperties: false

- subject: page-views-value
  format: JSON
  references: {device.json: device.json}
  metadata: {properties: {owner: analytics}}
  versions:
    - &view
      $schema: *draft
      title: PageView
      type: object
      properties: &view_properties
        path: {type: string, description: Without the query.}
        milliseconds: {type: integer, minimum: 0, description: Until the page was drawn.}
        device: {$ref: device.json}
      required: [path, device]
      additionalProperties: false
    - <<: *view
      properties:
        <<: *view_properties
        campaign: {type: string}

- subject: baskets-value
  format: AVRO
  deleted: true
  versions:
    - {type: record, name: Basket, namespace: shop, fields: [{name: skus, type: {type: array, items: string}}]}

- subject: _heartbeats-value
  format: AVRO
  versions:
    - {type: record, name: Heartbeat, fields: [{name: service, type: string}]}

- subject: ":.staging:shipments-value"
  format: AVRO
  level: NONE
  versions:
    - &shipment
      type: record
      name: Shipment
      namespace: shop
      fields: [&order_id {name: order_id, type: string}, {name: carrier, type: string}]
    - <<: *shipment
      fields: [*order_id, {name: parcels, type: {type: array, items: string}}]

- subject: catalog-api
  format: OPENAPI
  versions:
    - |
      openapi: 3.0.3
      info: {title: Catalog, version: 1.0.0}
      paths:
        /products/{sku}:
          get:
            operationId: getProduct
            parameters:
              - {name: sku, in: path, required: true, schema: {type: string}}
            responses:
              "200":
                description: The product.
                content:
                  application/json:
                    schema:
                      type: object
                      required: [sku, title]
                      properties:
                        sku: {type: string}
                        title: {type: string}

- subject: warehouse-events
  format: ASYNCAPI
  versions:
    - |
      asyncapi: 2.6.0
      info: {title: Warehouse, version: 1.0.0}
      channels:
        stock-levels:
          subscribe:
            message:
              name: StockLevel
              payload:
                type: object
                properties:
                  sku: {type: string}
                  on_hand: {type: integer}

- subject: storefront
  format: GRAPHQL
  versions:
    - |
      type Query {
        product(sku: ID!): Product
      }

      type Product {
        sku: ID!
        title: String!
        cents: Int!
      }

- subject: invoice.xsd
  format: XSD
  versions:
    - |
      <xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:shop:invoice">
        <xs:element name="invoice">
          <xs:complexType>
            <xs:sequence>
              <xs:element name="order" type="xs:string"/>
              <xs:element name="total" type="xs:decimal"/>
            </xs:sequence>
          </xs:complexType>
        </xs:element>
      </xs:schema>

- subject: carrier.wsdl
  format: WSDL
  versions:
    - |
      <definitions name="Carrier" targetNamespace="urn:shop:carrier" xmlns="http://schemas.xmlsoap.org/wsdl/"
                   xmlns:tns="urn:shop:carrier" xmlns:xs="http://www.w3.org/2001/XMLSchema">
        <message name="Parcel"><part name="id" type="xs:string"/></message>
        <portType name="Tracking">
          <operation name="Track"><input message="tns:Parcel"/></operation>
        </portType>
      </definitions>

- subject: tax-rates.xml
  format: XML
  versions:
    - |
      <rates>
        <rate country="DE" percent="19"/>
        <rate country="FR" percent="20"/>
      </rates>

- subject: stock-sink
  format: KCONNECT
  versions:
    - type: struct
      name: shop.Stock
      fields: [{field: sku, type: string}, {field: on_hand, type: int32, optional: true}]
