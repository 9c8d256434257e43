# GoReleaser builds this beside the static binary. To plan a helm or kubectl command, copy /ssa-sim from this image
# into one that has the tool.
FROM scratch
COPY ssa-sim /ssa-sim
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/ssa-sim"]
