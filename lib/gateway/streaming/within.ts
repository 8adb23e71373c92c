/** The work's outcome, or nothing if that takes longer than `ms`. The work goes on either way. */
export function within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.max(0, ms), undefined);
    work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}
