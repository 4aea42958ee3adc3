/** How each coding agent is given a task, and the calls that its model makes. */
const codexProgram = (code) => ({ name: "exec", namespace: "functions", args: code })

export const claude = {
  name: "Claude Code",
  command: (...flags) => ["claude", "-p", "Do the task.", "--allowedTools", "Bash", ...flags],
  shell: (command) => ({ name: "Bash", args: { command } }),
  subAgent: (prompt) => ({ name: "Agent", args: { description: prompt, prompt, run_in_background: false } }),
  isSubAgent: (headers) => "x-claude-code-agent-id" in headers
}

export const codex = {
  name: "Codex",
  command: (...flags) => [
    "codex",
    "exec",
    "--skip-git-repo-check",
    "-s",
    "danger-full-access",
    ...flags,
    "Do the task."
  ],
  program: codexProgram,
  shell: (cmd) => codexProgram(`text(await tools.exec_command(${JSON.stringify({ cmd })}))`),
  subAgent: (message, n) => ({
    name: "spawn_agent",
    namespace: "collaboration",
    args: { task_name: `part_${n}`, message, fork_turns: "none" }
  }),
  waitForSubAgents: { name: "wait_agent", namespace: "collaboration", args: { timeout_ms: 10_000 } },
  isSubAgent: (headers) => "x-openai-subagent" in headers
}

export const opencode = {
  name: "opencode",
  command: (...flags) => ["opencode", "run", "-m", "anthropic/claude-sonnet-4-6", ...flags, "Do the task."],
  shell: (command) => ({ name: "bash", args: { command, description: "A step" } }),
  subAgent: (prompt) => ({ name: "task", args: { description: prompt, prompt, subagent_type: "general" } }),
  isSubAgent: (headers) => "x-parent-session-id" in headers
}

export const gemini = {
  name: "gemini-cli",
  command: (...flags) => ["gemini", "-p", "Do the task.", "--skip-trust", "--yolo", ...flags],
  shell: (command) => ({ name: "run_shell_command", args: { command } })
}

/** It serves as a title, and as the answer to gemini-cli's choice of a model. */
export const aside = () => ({ text: '{"complexity_reasoning":"Simple.","complexity_score":1}', outputTokens: 20 })
