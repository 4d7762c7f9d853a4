# A query node. It serves a store that something else has indexed, and has no torch or Ray.
# From the repository's root:  docker build -f deploy/query.Dockerfile -t gtpsearch-query .

FROM python:3.11-slim-bookworm AS build
# With "cluster", the store can be on PostgreSQL and S3.
ARG EXTRAS=""
WORKDIR /src
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml .
COPY scripts/requirements.py scripts/
RUN python -m venv /opt/gtpsearch \
    && python scripts/requirements.py query --extras "$EXTRAS" > requirements.txt \
    && /opt/gtpsearch/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/gtpsearch/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --create-home gtpsearch \
    && install -d -o gtpsearch -g gtpsearch /data/store /data/models /data/cache
COPY --from=build /opt/gtpsearch /opt/gtpsearch
ENV PATH=/opt/gtpsearch/bin:$PATH \
    GTPSEARCH_STORE=/data/store \
    HF_HOME=/data/models \
    GTPSEARCH_CACHE=/data/cache
USER 1000:1000
EXPOSE 8765
# The first start downloads the model before it listens.
HEALTHCHECK --interval=30s --timeout=10s --start-period=15m \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8765/_gtp/health', trust_env=False).raise_for_status()"]
ENTRYPOINT ["gtpsearch"]
# On this address it refuses to start without GTPSEARCH_TOKEN.
CMD ["serve", "--host", "0.0.0.0"]
