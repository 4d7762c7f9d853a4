# OpenSearch behind the search proxy, for trying on one machine. See docs/running.md.
#
#   docker compose run --rm index    # index the folder $VIDEOS
#   docker compose up --detach       # then search through http://127.0.0.1:9201
#
# OpenSearch has no passwords here, and the proxy passes every request on to it. So the only
# published port is on loopback.
name: gtpsearch

services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms512m -Xmx512m
    volumes:
      - opensearch:/usr/share/opensearch/data
    healthcheck:
      test: [CMD, curl, --silent, --fail, --noproxy, "*", "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=5s"]
      interval: 10s
      timeout: 10s
      start_period: 5m
    restart: unless-stopped

  proxy:
    build:
      context: ..
      dockerfile: deploy/query.Dockerfile
    command:
      - proxy
      - --upstream=http://opensearch:9200
      # A document's field `video` holds its file's path, relative to $VIDEOS.
      - --video-field=video
      - --path-map
      - =/videos
      - --host=0.0.0.0
      - --public-url=http://127.0.0.1:9201
    environment:
      # It signs thumbnail URLs. If it is empty, a key is made and kept in the store.
      GTPSEARCH_URL_KEY: ${GTPSEARCH_URL_KEY:-}
    ports:
      - 127.0.0.1:9201:9201
    volumes:
      - store:/data/store
      - models:/data/models
      - cache:/data/cache
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:9201/_gtp/health', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      start_period: 15m # The first start may download the model.
    depends_on:
      opensearch:
        condition: service_healthy
    init: true
    restart: unless-stopped

  index:
    profiles: [index] # So that `up` leaves it out.
    build:
      context: ..
      dockerfile: deploy/index.Dockerfile
    command: [index, /videos]
    volumes:
      - type: bind
        source: ${VIDEOS:-../demo/corpus}
        target: /videos
        read_only: true
        bind:
          create_host_path: false
      - store:/data/store
      - models:/data/models
      - cache:/data/cache
    shm_size: 512mb # Ray keeps 256 MB there.
    init: true

volumes:
  opensearch:
  store:
  models:
  cache:
