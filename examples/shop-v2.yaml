openapi: 3.1.0
info: {title: Shop, version: "2"}
paths:
  /orders:
    get:
      parameters:
        - {name: customer, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: The orders}
