import { Meter } from "@base-ui/react/meter";
import { ArrowRightLeft, FileLock } from "lucide-react";
import type { ReactNode } from "react";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad";

export const Brand = () => (
  <p className="brand">
    <ArrowRightLeft /> Dragoman
  </p>
);

export const Badge = ({ tone = "neutral", children }: { readonly tone?: Tone; readonly children: ReactNode }) => (
  <span className={`badge ${tone}`}>{children}</span>
);

export const FileMark = () => (
  <span className="file-mark" title="The configuration file owns this. Change it there, and run dragoman apply.">
    <FileLock /> In the file
  </span>
);

export const Nothing = () => <span className="muted">–</span>;

export const Names = ({ names }: { readonly names: readonly string[] }) => (
  <span className="names">
    {[...new Set(names)].map((name) => (
      <code key={name}>{name}</code>
    ))}
  </span>
);

/** As they would be written in the file. */
export const Settings = ({ settings }: { readonly settings: object }) => (
  <Names
    names={Object.entries(settings).flatMap(([name, value]) =>
      value === undefined ? [] : `${name}: ${JSON.stringify(value)}`,
    )}
  />
);

interface GaugeProps {
  readonly label: string;
  readonly text: string;
  /** How much has been used, where 1 is all of it. */
  readonly share: number;
}

const toneOfShare = (share: number): Tone => (share >= 1 ? "bad" : share >= 0.8 ? "warn" : "accent");

/** A bar for a budget or a quota. */
export const Gauge = ({ label, text, share }: GaugeProps) => (
  <Meter.Root className="gauge" value={Math.min(share, 1)} max={1} aria-valuetext={text}>
    <span>{text}</span>
    <Meter.Label className="muted">{label}</Meter.Label>
    <Meter.Track className="track">
      <Meter.Indicator className={`fill ${toneOfShare(share)}`} />
    </Meter.Track>
  </Meter.Root>
);
