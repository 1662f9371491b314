# Tuned for the least CPU. It writes one file for each day.
service: {flush: 0.05, grace: 1, log_level: warn, http_server: off, json.escape_unicode: off}
parsers:
  - {name: line, format: json}
pipeline:
  inputs:
    - name: tail
      tag: app
      path: "@IN@/app.0.log"
      read_from_head: on
      db: "@DIR@/positions.db"
      db.locking: on
      buffer_chunk_size: 256k
      buffer_max_size: 256k
      static_batch_size: 2M
      mem_buf_limit: 64M
      file_cache_advise: off
      threaded: off
  filters:
    - {name: parser, match: app, key_name: log, parser: line, preserve_key: on}
    - {name: record_modifier, match: app, allowlist_key: [log, ts]}
    - name: lua
      match: app
      call: by_day
      code: |
        local cached, name
        function by_day(_, time, record)
          if type(record.ts) ~= "number" then return -1, 0, 0 end
          local day = math.floor((record.ts + 28800000) / 86400000)
          if day ~= cached then cached, name = day, os.date("!%Y-%m-%d", day * 86400) end
          return 2, time, {log = record.log, day = name}
        end
    - {name: rewrite_tag, match: app, rule: $day . $day false, emitter_mem_buf_limit: 256M}
  outputs:
    - {name: file, match: "2*", path: "@DIR@/out", mkdir: on, workers: 1, format: template, template: "{log}"}
