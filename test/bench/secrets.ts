/** Made up, by the names under which the functions ask for them. */
export const SECRETS = { dataKey: "bench-data-key-0123456789abcdef", adminToken: "bench-admin-token-0123456789abcdef" };

export const secretOf = (key) => `bench-gateway-key-0123456789abcdef-${key}`;
export const bearer = (secret) => ({ authorization: `Bearer ${secret}` });
