openapi: 3.0.3
info: {title: Planward, version: "1"}
paths: {}
