# An indexer. By default it is for a CPU, and has no torch.
# From the repository's root:  docker build -f deploy/index.Dockerfile -t gtpsearch-index .

FROM python:3.11-slim-bookworm AS build
# "full" adds torch, which a GPU and the speech extra need. It brings gigabytes of CUDA.
ARG PACKAGES=cpu
# With "full": the torch to install, and another index to take it from, such as one of PyTorch's.
ARG TORCH=torch
ARG TORCH_INDEX_URL=""
# Such as "cluster,speech".
ARG EXTRAS=""
WORKDIR /src
# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml .
COPY scripts/requirements.py scripts/
RUN python -m venv /opt/gtpsearch \
    && python scripts/requirements.py "$PACKAGES" --extras "$EXTRAS" > requirements.txt \
    && if [ "$PACKAGES" = full ]; then \
        /opt/gtpsearch/bin/pip install --no-cache-dir "$TORCH" ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"}; \
    fi \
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
# Run it with --shm-size 512m. Ray keeps 256 MB in /dev/shm, where Docker gives 64 MB by default.
ENTRYPOINT ["gtpsearch"]
CMD ["index", "/videos"]
