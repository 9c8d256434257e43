image: shop:1.5.0
readinessProbe:
  httpGet: {path: /ready, port: 8080}
