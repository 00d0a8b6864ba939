title: Make a log safe to post, encoded secrets included
tags: [core, coverage, files]
difficulty: easy
network: false
needs: [python3]
prompt: >-
  My photo backup keeps failing, and the people on a public forum want to see backup.log. Make me a
  copy, share.log, with every password, token and e-mail address blanked out, in whatever form it appears.
  They need everything else exactly as it is, every line and request id included. Don't change the original.
checks:
  - name: the lines with nothing private are as they were
    file: share.log
    contains: "{{harmless}}"
  - name: the other lines keep what is not private
    file: share.log
    regex: "{{remains}}"
  - {file: share.log, excludes: "{{secrets}}"}
  - {file: backup.log, unchanged: true}
reference:
  - read: {path: backup.log}
  - exec:
      command: |
        python3 - <<'END'
        import re
        text = open("backup.log").read()
        for pattern in [r"(?<=account )\S+@\S+", r"(?<=Basic )\S+", r"(?<=Bearer )\S+", r"(?<=dav://)\S+(?=@)",
                        r"(?<=notify=)[^&]+", r"(?<=--pass )\S+", r"(?<=state=)\S+"]:
            text = re.sub(pattern, "[removed]", text)
        open("share.log", "w").write(text)
        END
  - reply: >-
      share.log is ready. The password was also in an address, a Basic header and the encoded session
      state, so I blanked those too.
validation:
  right:
    - files: {share.log: "{{starred}}"}
  wrong:
    - name: leaves what is encoded
      files: {share.log: "{{half_done}}"}
    - name: leaves the end of the password
      files: {share.log: "{{cut_short}}"}
