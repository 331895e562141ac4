// The extension of a pi that supercode hosts. The host reads its dialogs by their titles.
export default function (pi) {
  joinSession(pi);

  // pi takes one steer for each call of its model, so the host gathers steers until this moment.
  pi.on("tool_result", async (_event, ctx) => {
    await ctx.ui.confirm("supercode:steer", "");
  });

  // Where a terminal would ask whether to trust the project, RPC mode skips its extensions and settings in silence.
  let undecided = false;
  pi.on("project_trust", async ({ cwd }) => {
    const { ProjectTrustStore, getAgentDir } = await import("@earendil-works/pi-coding-agent");
    undecided = new ProjectTrustStore(getAgentDir()).get(cwd) === null;
    return { trusted: "undecided" };
  });
  pi.on("session_start", (_event, ctx) => {
    if (undecided && !ctx.isProjectTrusted() && pi.getSettings().defaultProjectTrust !== "never") {
      ctx.ui.notify("supercode:untrusted");
    }
  });
}
