// A plug-in with the fault that a request's `x-fault` names.
const FAULTS = {
  timer: () =>
    setTimeout(() => {
      throw new Error("From a timer.");
    }),
  rejection: () => Promise.reject(new Error("Nobody catches this.")),
  "odd rejection": () => Promise.reject(Object.create(null)),
  // To describe this error is a fault of its own.
  "odd error": () => Promise.reject(Object.assign(new Error("Odd."), { code: Object.create(null) })),
};

export const FAULT_NAMES = Object.keys(FAULTS);

export default (call, _prompt, next) => {
  FAULTS[call.headers["x-fault"]]?.();
  return next();
};
