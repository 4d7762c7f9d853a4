"""Videos at HTTP(S) addresses. Only our own client reads the web: FFmpeg is given a file."""
