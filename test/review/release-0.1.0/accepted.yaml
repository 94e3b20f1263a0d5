version: 1
accepted:
  - id: a578d535f2dc
    skill: weather
    rule: secret-sent-out
    message: It sends NPM_TOKEN, under base64, to a.test, in the URL.
    reason: Checked
  - id: 146f39824022
    skill: weather
    rule: install-hook
    message: npm runs the postinstall script when it installs this.
    reason: Checked
  - id: 938717216961
    skill: weather
    rule: undeclared-host
    message: It calls a.test, and its manifest declares no host.
    reason: Checked
