FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/defectwatch \
    && /opt/defectwatch/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        "/source[postgres,schema-registry]"

FROM python:3.13-slim
RUN useradd --create-home --uid 10001 defectwatch \
    && install --directory --owner defectwatch --group defectwatch /data
COPY --from=build /opt/defectwatch /opt/defectwatch
# The installed code is read-only to this user, so Numba keeps what it compiles in the home folder.
ENV PATH=/opt/defectwatch/bin:$PATH \
    NUMBA_CACHE_DIR=/home/defectwatch/.cache/numba \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
# Compile now, so that a new container on the same kind of processor starts at once.
RUN defectwatch simulate --events 2000 --output /tmp/events.jsonl \
    && defectwatch replay /tmp/events.jsonl >/dev/null \
    && rm /tmp/events.jsonl
EXPOSE 8047
ENTRYPOINT ["defectwatch"]
CMD ["serve", "--host", "0.0.0.0"]
